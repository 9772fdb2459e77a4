"""How staff sign in to the admin: a password, a passkey or OpenID Connect, and a second factor."""
