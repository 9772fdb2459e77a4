"""Shoppers for tests that run in process."""

import secrets

from flashsale.accounts import cookies
from flashsale.accounts.sessions import sign_in_many
from flashsale.accounts.shoppers import Newcomer, accounts_for
from flashsale.storefront.guests import guest_named_by


def new_shopper(email, language="en"):
    return accounts_for({email: Newcomer(language)})[email].buyer


def sign_in(client, email):
    [(buyer, cookie)] = sign_in_many([email])
    client.cookies.load(cookie)
    return buyer


def become_guest(client):
    client.cookies[cookies.GUEST] = secret = secrets.token_urlsafe()
    return guest_named_by(secret)
