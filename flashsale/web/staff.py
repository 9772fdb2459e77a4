"""Telling staff by their session cookie, where Django's middleware has not run."""

from collections.abc import Iterable
from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest


def is_staff(session_key: str, permissions: Iterable[str] = ()) -> bool:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = get_user(request)
    return user.is_staff and user.has_perms(permissions)
