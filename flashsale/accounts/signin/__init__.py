"""Signing in with a code sent by e-mail. The first time is also the signing up."""
