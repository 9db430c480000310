"""Every route of the URLconf, asked for with each value that fits it."""

import re
from collections.abc import Callable
from io import BytesIO
from itertools import product
from typing import NamedTuple
from urllib.parse import quote
from zipfile import ZipFile, is_zipfile

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

SIGNING_OUT = ("/logout/", "/revoke/")


class Route(NamedTuple):
    written: str  # As in `ResolverMatch.route`.
    regex: str
    view: Callable


def routes(patterns=None, written="", regex=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        joined = (
            written + str(entry.pattern).removeprefix("^" if written else ""),
            regex + entry.pattern.regex.pattern.removeprefix("^"),
        )
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, *joined)
        else:
            yield Route(*joined, entry.callback)


def addresses(values_by_name, other_values):
    """By route. A parameter whose name is not known takes each of `other_values`."""
    found = {}
    for _written, regex, _view in routes():
        found[regex] = []
        for form, names in normalize(regex):
            for values in product(*(values_by_name.get(name, other_values) for name in names)):
                path = form % dict(zip(names, values, strict=True))
                if re.match(regex, path):
                    found[regex].append(f"/{quote(path)}")
    return found


def everything_in(response):
    """Its headers and its body, unpacked if it is an archive."""
    body = response.getvalue()
    if is_zipfile(BytesIO(body)):
        archive = ZipFile(BytesIO(body))
        body = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return response.serialize_headers() + body


def answers(client, addresses, query):
    """Each address with what it said. POSTs come last, since they may change what GETs show."""
    to_post = []
    for address in addresses:
        response = client.get(address)
        yield address, everything_in(response)
        if response.status_code in (200, 422):
            yield address, everything_in(client.get(address, query))
        elif response.status_code == 405 and not address.endswith(SIGNING_OUT):
            to_post.append(address)
    for address in to_post:
        yield address, everything_in(client.post(address))
