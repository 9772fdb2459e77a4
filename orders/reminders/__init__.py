"""A mail to a signed-in shopper ahead of a sale's opening."""
