"""Lists of authors and tags: read from what people type, and matched to their rows."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from django.utils.translation import gettext as _

from core.batches import batched
from core.errors import Invalid
from core.text import caseless, tidy
from shop.catalogue import bulk
from shop.catalogue.expression import tag_slug
from shop.catalogue.models import Author, Publisher, Series, Tag

# Each name as it was written, under the key that its other spellings share. In order.
Names = dict[str, str]

MAX_NAMES = 200


def read_authors(text: str, separator: str = ";") -> Names:
    return _keyed(_split(text, separator), _name)


def read_tags(text: str, separator: str = ";") -> Names:
    return _keyed(_split(text, separator), _tag)


def read_name(text: str) -> Names:
    """One series or publisher, or none."""
    return _keyed([text], _name)


def _split(text: str, separator: str) -> list[str]:
    """No name holds a semicolon of any script, so a list joined by them always reads back."""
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
    return _within(200, caseless(written), tidy(written))


@lru_cache(maxsize=4096)  # The same few hundred tags recur on every row of a file.
def _tag(written: str) -> tuple[str, str]:
    return _within(100, tag_slug(written), tidy(written))


def _within(limit: int, key: str, name: str) -> tuple[str, str]:
    if max(len(key), len(name)) > limit:
        raise Invalid(
            _("“%(name)s…” is longer than %(limit)d characters.")
            % {"name": name[:30], "limit": limit}
        )
    return key, name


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
    names: Names = {}
    for listed in lists:
        names |= listed
    ids: dict[str, int] = {}
    for keys in batched(sorted(names), 2000):
        ids.update(bulk.select(model, [column, "id"], where=column, among=keys))
        if missing := [model(name=names[key], **{column: key}) for key in keys if key not in ids]:
            # Another writer may add one first. Lengths were checked, so IGNORE cuts nothing.
            model._default_manager.bulk_create(missing, ignore_conflicts=True)  # type: ignore[arg-type]
            added = [key for key in keys if key not in ids]
            ids.update(bulk.select(model, [column, "id"], where=column, among=added))
    return ids
