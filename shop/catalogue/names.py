"""Lists of authors and tags: read from what people type, and matched to their rows."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from django.utils.translation import gettext as _

from core.batches import batched
from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue.expression import tag_slug
from shop.catalogue.models import Author, Publisher, Series, Tag

# Each name as it was written, under the key that its other spellings share. In order.
Names = dict[str, str]

MAX_NAMES = 200


def read_authors(text: str, separator: str = ";") -> Names:
    return _keyed(_split(text, separator), caseless, max_length=200)


def read_tags(text: str, separator: str = ";") -> Names:
    return _keyed(_split(text, separator), tag_slug, max_length=100)


def read_name(text: str) -> Names:
    """One series or publisher, or none."""
    return _keyed([text], caseless, max_length=200)


def _split(text: str, separator: str) -> list[str]:
    """No name holds a semicolon of any script, so a list joined by them always reads back."""
    return re.split(f"[{separator};；\u037e\n]", text)


def _keyed(names: list[str], key_of: Callable[[str], str], max_length: int) -> Names:
    if len(names) > MAX_NAMES:
        raise Invalid(_("A book takes at most %(limit)d of these.") % {"limit": MAX_NAMES})
    keyed: Names = {}
    for written in names:
        key, name = _key_and_name(written, key_of)
        if max(len(key), len(name)) > max_length:
            raise Invalid(
                _("“%(name)s…” is longer than %(limit)d characters.")
                % {"name": name[:30], "limit": max_length}
            )
        if key:
            keyed.setdefault(key, name)
    return keyed


@lru_cache(maxsize=4096)  # The same few hundred tags recur on every row of a file.
def _key_and_name(written: str, key_of: Callable[[str], str]) -> tuple[str, str]:
    return key_of(written), tidy(written)


def author_ids(lists: Iterable[Names]) -> dict[str, int]:
    return _ids(Author, "key", lists)


def tag_ids(lists: Iterable[Names]) -> dict[str, int]:
    return _ids(Tag, "slug", lists)


def series_ids(lists: Iterable[Names]) -> dict[str, int]:
    return _ids(Series, "key", lists)


def publisher_ids(lists: Iterable[Names]) -> dict[str, int]:
    return _ids(Publisher, "key", lists)


def _ids(
    model: type[Author | Tag | Series | Publisher], column: str, lists: Iterable[Names]
) -> dict[str, int]:
    """Makes the rows that are missing."""
    names = {key: name for listed in lists for key, name in listed.items()}
    ids: dict[str, int] = {}
    for keys in batched(sorted(names), 2000):
        rows = model._default_manager.filter(**{f"{column}__in": keys}).values_list(column, "pk")
        ids.update(rows)
        if missing := [model(name=names[key], **{column: key}) for key in keys if key not in ids]:
            # Another writer may add one first. Lengths were checked, so IGNORE cuts nothing.
            model._default_manager.bulk_create(missing, ignore_conflicts=True)  # type: ignore[arg-type]
            ids.update(rows.all())
    return ids
