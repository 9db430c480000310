"""Who may send a large request. Asked before its body is read."""

from contextlib import closing, suppress

from django.conf import settings
from django.contrib.auth import get_user
from django.db import connection
from django.http import HttpRequest, parse_cookie
from django.urls import reverse

from accounts import tokens
from accounts.sessions import SessionStore
from project.server.errors import OUTAGES


def max_upload_bytes(cookies: str, path: str = "", authorization: str = "") -> int:
    """In bytes. Staff upload catalogues, covers and e-books, and members their libraries."""
    # With room for the rest of the form, which explains a file that is a little too large.
    for_a_library = settings.MAX_LIBRARY_BYTES + settings.MAX_REQUEST_BYTES
    request = HttpRequest()
    request.session = SessionStore(parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME))
    # The thread is not Django's, so nothing else would close its connection.
    with suppress(*OUTAGES), closing(connection):
        if path == reverse("api:start_library_import"):
            secret = authorization.partition(" ")[2].strip()
            return for_a_library if tokens.member_for_token(secret) else settings.MAX_REQUEST_BYTES
        if (user := get_user(request)).is_staff:
            return settings.MAX_STAFF_UPLOAD_BYTES
        if user.is_authenticated and path == reverse("social:library_import"):
            return for_a_library
    return settings.MAX_REQUEST_BYTES
