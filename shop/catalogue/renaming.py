"""Renaming and merging authors, series, publishers and tags, for all their books at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict, Invalid
from shop.catalogue import indexes
from shop.catalogue.changes import NAMES
from shop.catalogue.editing import Edit, compare, save_books
from shop.catalogue.models import (
    Author,
    Book,
    Credit,
    FormerName,
    FormerSlug,
    Publisher,
    Series,
    Tag,
    Tagging,
)
from shop.catalogue.names import Names, read_authors, read_name, read_tags

Label = Author | Series | Publisher | Tag

BATCH = 500

# With `kept` and `others` (ids), inside the transaction and before the others are deleted.
merging = Signal()


def check_name(label: Label, text: str) -> tuple[str, str]:
    """The key and the name that `rename` would store."""
    read = {Author: read_authors, Tag: read_tags}.get(type(label), read_name)
    if len(names := read(text)) != 1:
        raise Invalid(_("Give one name, without a semicolon."))
    ((key, name),) = names.items()
    others = type(label)._default_manager.exclude(pk=label.pk)
    if other := others.filter(**{_key_column(label): key}).first():
        raise Conflict(
            _("“%(name)s” exists already. Select both in the list, and merge them.")
            % {"name": other}
        )
    return key, name


@atomic_write
def rename(label: Label, text: str) -> None:
    key, name = check_name(label, text)
    row = type(label)._default_manager.filter(pk=label.pk)
    old_keys = list(row.select_for_update().values_list(_key_column(label), flat=True))
    row.update(name=name, **{_key_column(label): key})
    label.refresh_from_db()
    if isinstance(label, Tag):
        _forward(old_keys, to=label)
        indexes.tags_changed({*old_keys, key})
        return
    _forward_names({label.pk: old_keys[0]}, to=label)
    if isinstance(label, Author):
        _credit(label, [label.pk])
    else:
        # No book's row changes, but what shows the book and finds it does.
        changes = compare([Edit(sku) for sku in label.books.values_list("sku", flat=True)])
        indexes.books_saved([replace(change, columns=[_field(label)]) for change in changes])


@atomic_write
def merge(kept: Label, others: Collection[int]) -> None:
    """The books of the others, which are of `kept`'s kind, pass to it. The others are deleted."""
    rows = type(kept)._default_manager.filter(pk__in=others).exclude(pk=kept.pk)
    keys = dict(rows.select_for_update().values_list("pk", _key_column(kept)))
    if isinstance(kept, Tag):
        _tag(kept, keys)
        FormerSlug.objects.filter(tag__in=keys).update(tag=kept)
        _forward(keys.values(), to=kept)
        indexes.tags_changed({*keys.values(), kept.slug})
    elif isinstance(kept, Author):
        _credit(kept, keys)
        _forward_names(keys, to=kept)
    else:
        _link(kept, keys)
        _forward_names(keys, to=kept)
    merging.send(type(kept), kept=kept, others=list(keys))
    rows.delete()


def _key_column(label: Label) -> str:
    return "slug" if isinstance(label, Tag) else "key"


def _field(label: Series | Publisher) -> str:
    """Of a book, and of an edit."""
    return "series" if isinstance(label, Series) else "publisher"


def _forward(slugs: Iterable[str], *, to: Tag) -> None:
    for slug in set(slugs) - {to.slug}:
        FormerSlug.objects.update_or_create(slug=slug, defaults={"tag": to})


def _forward_names(keys: dict[int, str], *, to: Author | Series | Publisher) -> None:
    kind = str(to._meta.model_name)
    FormerName.objects.filter(**{f"{kind}__in": keys}).update(**{kind: to})
    for pk, key in keys.items():
        to.former_names.create(former_id=pk, key=key)


class PresentNames:
    """Gives a file's names as they are since they were renamed or merged."""

    def __init__(self) -> None:
        models: list[type[Label]] = [Author, Tag, Series, Publisher]
        kinds = zip(NAMES, models, strict=True)
        self._heirs = {field: heirs for field, model in kinds if (heirs := _heirs(model))}

    def of(self, row: Any) -> dict[str, Any]:
        """The fields to replace in `row`, which holds names as an edit does."""
        return {
            field: dict(heirs.get(key, (key, name)) for key, name in names.items())
            for field, heirs in self._heirs.items()
            if (names := getattr(row, field))
        }


def _heirs(model: type[Label]) -> dict[str, tuple[str, str]]:
    """A former name that has been given to another row since is that row's."""
    key, former = ("slug", "former_slugs") if model is Tag else ("key", "former_names")
    rows: QuerySet[Any] = model._default_manager.all()
    heirs = rows.filter(**{f"{former}__isnull": False}).order_by(f"{former}__pk")
    found = {
        old: (new, name) for old, new, name in heirs.values_list(f"{former}__{key}", key, "name")
    }
    taken = set(rows.filter(**{f"{key}__in": found}).values_list(key, flat=True))
    return {old: heir for old, heir in found.items() if old not in taken or old == heir[0]}


def _locked_books(**having: Collection[int]) -> list[dict[int, str]]:
    """SKUs by id, in batches. All are locked before the first is written."""
    ids = sorted(set(Book.objects.filter(**having).values_list("pk", flat=True)))
    books = Book.objects.select_for_update().order_by("pk").values_list("pk", "sku")
    return [dict(books.filter(pk__in=batch)) for batch in batched(ids, BATCH)]


def _credit(author: Author, instead_of: Collection[int]) -> None:
    for skus in _locked_books(authors__in=instead_of):
        authors: dict[int, Names] = defaultdict(dict)
        for credit in Credit.objects.filter(book__in=skus).select_related("author"):
            credited = author if credit.author_id in instead_of else credit.author
            authors[credit.book_id][credited.key] = credited.name
        save_books([Edit(sku, authors=authors[pk]) for pk, sku in skus.items()])


def _link(label: Series | Publisher, instead_of: Collection[int]) -> None:
    link: dict[str, Any] = {_field(label): {label.key: label.name}}
    for skus in _locked_books(**{f"{_field(label)}__in": instead_of}):
        save_books([Edit(sku, **link) for sku in skus.values()])


def _tag(tag: Tag, instead_of: Collection[int]) -> None:
    """In bulk, since a tag may be on most of the catalogue."""
    for other in instead_of:
        doubled = Tagging.objects.filter(tag=other, book__tags=tag).values_list("pk", flat=True)
        for batch in batched(list(doubled), BATCH):
            Tagging.objects.filter(pk__in=batch).delete()
        Tagging.objects.filter(tag=other).update(tag=tag)
