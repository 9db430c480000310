"""Parses the names of authors, tags, series and publishers as people type them."""

import re
from collections.abc import Callable
from functools import lru_cache

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue.models import Role

# An ordered mapping from key to name. Spellings that differ in case or spacing share a key.
Names = dict[str, str]

MAX_NAMES = 200
ROLES = set(Role.values)
INITIAL = re.compile(r"\b([^\W\d])\. ?")


def tag_slug(name: str) -> str:
    """Unlike `slugify`, this keeps every script and symbol, so c++ and c# are two tags."""
    return re.sub(r"[\s,|-]+", "-", caseless(name)).strip("-")


def read_authors(text: str) -> Names:
    """A name may end in a role, as in "Emily Wilson (translator)". The key leaves that out."""
    return _keyed(_split(text, ";"), _contributor)


def split_role(written: str) -> tuple[str, str]:
    """The name without its role, and the role."""
    name, bracket, role = written.rpartition("(")
    if bracket and name.strip() and role.endswith(")") and role[:-1].lower() in ROLES:
        return name.strip(), role[:-1].lower()
    return written, Role.AUTHOR.value


def with_role(name: str, role: str) -> str:
    return name if role == Role.AUTHOR else f"{name} ({role})"


def read_tags(text: str, separator: str = ";") -> Names:
    return _keyed(_split(text, separator), _tag)


def read_name(text: str) -> Names:
    """Reads one series or publisher. Empty text gives no name."""
    return _keyed([text], _name)


def _split(text: str, separator: str) -> list[str]:
    """Every kind of semicolon separates, so names joined with ";" always read back the same."""
    for mark in f"{separator}；\u037e\n":
        text = text.replace(mark, ";")
    return text.split(";")


def _keyed(names: list[str], key_and_name: Callable[[str], tuple[str, str]]) -> Names:
    if len(names) > MAX_NAMES:
        raise Invalid(_("A book takes at most %(limit)d of these.") % {"limit": MAX_NAMES})
    keyed: Names = {}
    for key, name in map(key_and_name, names):
        if key and key not in keyed:
            keyed[key] = name
    return keyed


@lru_cache(maxsize=4096)
def _name(written: str) -> tuple[str, str]:
    return _check_length(200, caseless(written), tidy(written))


@lru_cache(maxsize=4096)
def _contributor(written: str) -> tuple[str, str]:
    """J.R.R. Tolkien and J. R. R. Tolkien have one key."""
    key = _name(split_role(tidy(written))[0])[0]
    return INITIAL.sub(r"\1 ", key).strip(), tidy(written)


@lru_cache(maxsize=4096)  # The same few hundred tags recur on every row of a file.
def _tag(written: str) -> tuple[str, str]:
    return _check_length(100, tag_slug(written), tidy(written))


def _check_length(limit: int, key: str, name: str) -> tuple[str, str]:
    if max(len(key), len(name)) > limit:
        raise Invalid(
            _("“%(name)s…” is longer than %(limit)d characters.")
            % {"name": name[:30], "limit": limit}
        )
    return key, name
