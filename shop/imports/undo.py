"""Records what each batch of an import changed, and takes that back.

A field goes back only if it still has the import's value, and a new book or edition is deleted
only if nobody has used or edited it. Stock goes back by the difference, so later sales stand.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from zlib import crc32

from django.db.models import ForeignKey, Sum
from django.utils.translation import gettext as _

from core.batches import grouped
from core.db import atomic_write
from core.errors import Refusal
from core.text import caseless
from shop.catalogue import services as catalogue
from shop.catalogue.edits import EDITION_FIELDS, Change, Edit
from shop.catalogue.models import (
    AppliedEdit,
    Book,
    Credit,
    Edition,
    FormerAddress,
    FormerSku,
    Reason,
    StockMovement,
    Tagging,
)
from shop.catalogue.names import read_name
from shop.catalogue.summary import editions_by_book
from shop.counter.models import Kind, Sheet
from shop.imports.comparison import record_applied_edits
from shop.imports.models import BookImport, CoverLink, ImportRemark, ImportStep, Outcome
from shop.imports.remarks import BOOKKEEPING, HEADINGS, remark
from shop.merges.services import merge_that_brought, split_off

BOOK_FIELDS = (
    *("title", "byline", "year", "language", "description", "is_listed"),
    *("series_id", "series_position", "publisher_id", "ebook_file"),
)
OWN_FIELDS = sorted(EDITION_FIELDS - BOOKKEEPING)
LABELS = ("series", "publisher")
# These belong to a book or edition itself, and do not mean that anybody uses it.
OWN_ROWS = (
    Edition,
    Credit,
    Tagging,
    FormerAddress,
    FormerSku,
    StockMovement,
    AppliedEdit,
    CoverLink,
)

Entries = dict[str, dict[str, Any]]  # By id. Each has its "line".


@dataclass
class Step:
    """An entry for a new row has its "checksum". Any other has `[old, new]` for each field."""

    books: Entries = field(default_factory=dict)
    editions: Entries = field(default_factory=dict)
    merged: list[tuple[int, int]] = field(default_factory=list)  # Line and edition.
    applied: list[tuple[int, str, Any]] = field(default_factory=list)  # As they were before.


def record_step(
    job: BookImport, changes: dict[int, Change], merged: list[int], applied: list[AppliedEdit]
) -> None:
    """Call it in the transaction that saved the changes, which are by line."""
    step = Step(applied=[(each.edition_id, each.key, each.cells) for each in applied])
    step.merged = [(line, edition.pk) for line in merged if (edition := changes[line].edition)]
    new_books: dict[int, tuple[Book, set[str]]] = {}
    for line, change in changes.items():
        book = change.book
        if change.is_new or book.pk in new_books:
            slugs = new_books.setdefault(book.pk, (book, set()))[1]
            slugs.update(change.added_tags)
            slugs.difference_update(change.removed_tags)
            step.books.setdefault(str(book.pk), {"line": line})
        else:
            _note(step.books, book.pk, line, dict(_book_values(change)))
        for each in change.editions:
            pk = each.edition.pk
            if each.is_new or "checksum" in step.editions.get(str(pk), ()):
                step.editions[str(pk)] = {"line": line, "checksum": _checksum(each.edition)}
            else:
                values = {name: (old, each.after[name]) for name, old in each.before.items()}
                _note(step.editions, pk, line, values)
    for book, slugs in new_books.values():
        step.books[str(book.pk)]["checksum"] = _checksum(book, slugs)
    if step.books or step.editions or step.merged:
        job.steps.create(changes=vars(step))


def _book_values(change: Change) -> Iterator[tuple[str, tuple[Any, Any]]]:
    for name, old in change.before.items():
        if name in LABELS:
            yield name, (str(old or ""), "".join(getattr(change, name).values()))
        elif name != "sku":  # It follows its edition's.
            yield name, (old, getattr(change.book, name))
    if change.authors is not None:
        yield "authors", (list(change.authors_before.items()), change.book.byline)
    for slug in (*change.added_tags, *change.removed_tags):
        yield f"tag {slug}", (slug not in change.added_tags, slug in change.added_tags)


def _note(entries: Entries, pk: int, line: int, values: dict[str, tuple[Any, Any]]) -> None:
    """Where several rows change one field, the first has its old value."""
    for name, (old, new) in values.items():
        entries.setdefault(str(pk), {"line": line}).setdefault(name, [old, new])[1] = new


def _checksum(row: Book | Edition, slugs: Iterable[str] = ()) -> int:
    values = [getattr(row, name) for name in (BOOK_FIELDS if type(row) is Book else OWN_FIELDS)]
    texts = [str(float(value) if type(value) is Decimal else value) for value in values]
    return crc32("\n".join([*texts, *sorted(slugs)]).encode())


def undo_import(job: BookImport) -> None:
    """The latest step first. Each is deleted with its undoing, so a later attempt goes on."""
    steps = job.steps.order_by("-pk")
    job.report(progress=0, total=steps.count())
    for done, pk in enumerate(list(steps.values_list("pk", flat=True)), start=1):
        _undo_step(job, steps.get(pk=pk), done)


@atomic_write
def _undo_step(job: BookImport, stored: ImportStep, done: int) -> None:
    job.checkpoint(progress=done)
    undoing = _Undoing(job, stored)
    undoing.revert_fields()
    undoing.split_merges()
    undoing.delete_new_rows()
    for each in undoing.remarks:
        each.job = job
    ImportRemark.objects.bulk_create(undoing.remarks)
    job.steps.filter(pk=stored.pk).delete()


class _Undoing:
    def __init__(self, job: BookImport, stored: ImportStep) -> None:
        self.job, self.saved_at, self.step = job, stored.saved_at, Step(**stored.changes)
        self.remarks: list[ImportRemark] = []
        ids = {*map(int, self.step.books)}
        ids.update(Edition.objects.filter(pk__in=self.step.editions).values_list("book", flat=True))
        list(Book.objects.filter(pk__in=ids).order_by("pk").select_for_update().values("pk"))
        self.books = Book.objects.select_related(*LABELS).in_bulk(ids)
        self.editions = editions_by_book(self.books.values())
        links = Tagging.objects.filter(book__in=ids).values_list("book", "tag__slug")
        self.slugs = grouped(links)

    def _keep(self, line: int, text: str) -> None:
        self.remarks.append(remark(line, Outcome.NOT_UNDONE, text))

    def revert_fields(self) -> None:
        edits = []
        corrections = StockMovement.objects.filter(
            edition__in=list(map(int, self.step.editions)),
            at__gt=self.saved_at,
            reason__in=[Reason.COUNT, Reason.IMPORT],
        )
        sums = corrections.values_list("edition").annotate(Sum("change"))
        recounted = {pk for pk, change in sums if change}
        # A stocktake that agreed with the import has left no movement.
        stocktakes = Sheet.objects.filter(kind=Kind.COUNT, finished_at__gt=self.saved_at)
        recounted.update(stocktakes.values_list("lines__edition", flat=True))
        for pk, book in self.books.items():
            entry = self.step.books.get(str(pk), {})
            if entry and "checksum" not in entry and not book.merged_into_id:
                edits.append(self._book_edit(book, entry))
            for edition in self.editions[pk]:
                entry = self.step.editions.get(str(edition.pk), {})
                if entry and "checksum" not in entry:
                    edits.append(self._edition_edit(edition, entry, edition.pk in recounted))
        note = _("Undoing %s") % self.job.name
        catalogue.save_books(edits, by=self.job.undone_by, reason=self.job.reason, note=note)
        skus = [sku for e in edits if "sku" in e.values for sku in (e.sku, e.values["sku"])]
        FormerSku.objects.filter(sku__in=skus).delete()
        present = {edition.pk for each in self.editions.values() for edition in each}
        record_applied_edits(
            [
                AppliedEdit(edition_id=pk, key=key, cells=cells)
                for pk, key, cells in self.step.applied
                if pk in present
            ]
        )

    def _old_values(self, row: Book | Edition, entry: dict[str, Any]) -> dict[str, Any]:
        """Of the plain fields that nobody has edited since."""
        values = {}
        for name in entry.keys() - {"line", "stock", "authors"}:
            if name.startswith("tag "):
                continue
            old, new = entry[name]
            if name in LABELS:
                is_as_imported = caseless(str(getattr(row, name) or "")) == caseless(new)
            else:
                column: Any = row._meta.get_field(name)
                old, is_as_imported = (
                    column.to_python(old),
                    column.to_python(new) == getattr(row, name),
                )
            if is_as_imported:
                values[name] = old
            elif name not in BOOKKEEPING:
                text = _("“%(sku)s” keeps its %(field)s, which somebody has edited since.")
                self._keep(
                    entry["line"], text % {"field": HEADINGS.get(name, name), "sku": row.sku}
                )
        return values

    def _book_edit(self, book: Book, entry: dict[str, Any]) -> Edit:
        values = self._old_values(book, entry)
        labels = {name: read_name(values.pop(name)) for name in LABELS if name in values}
        authors, byline = entry.get("authors", (None, None))
        had = {name[4:]: entry[name][0] for name in entry if name.startswith("tag ")}
        slugs = [
            slug for slug in dict.fromkeys([*self.slugs[book.pk], *had]) if had.get(slug, True)
        ]
        return Edit(
            book.sku,
            values,
            authors=dict(authors) if byline == book.byline else None,
            tags={slug: slug for slug in slugs} if had else None,
            book_id=book.pk,
            **labels,  # type: ignore[arg-type]
        )

    def _edition_edit(self, edition: Edition, entry: dict[str, Any], is_recounted: bool) -> Edit:
        values = self._old_values(edition, entry)
        if "sku" in values and Edition.objects.filter(sku=values["sku"]).exists():
            del values["sku"]
        if "stock" in entry and is_recounted:
            text = _("The stock of “%s” stays, since it has been counted or imported again.")
            self._keep(entry["line"], text % edition.sku)
        elif "stock" in entry:
            stock = edition.stock + entry["stock"][0] - entry["stock"][1]
            values["stock"] = max(0, stock)
            if stock < 0:
                text = _("Orders have taken %(count)d of the copies of “%(sku)s” that it added.")
                self._keep(entry["line"], text % {"count": -stock, "sku": edition.sku})
        return Edit(edition.sku, values)

    def split_merges(self) -> None:
        for line, pk in reversed(self.step.merged):
            edition = Edition.objects.filter(pk=pk).first()
            try:
                if edition and merge_that_brought(edition):
                    split_off(edition)
            except Refusal as problem:
                self._keep(line, str(problem))

    def delete_new_rows(self) -> None:
        editions = [edition for each in self.editions.values() for edition in each]
        links = self.job.covers.filter(edition__in=editions).exclude(picture="")
        fetched = {"", *links.values_list("picture", flat=True)}

        def untouched(
            rows: Collection[Any], entries: Entries, model: type[Book | Edition]
        ) -> set[int]:
            same = {
                row.pk
                for row in rows
                if row.cover in fetched
                and entries.get(str(row.pk), {}).get("checksum")
                == _checksum(row, self.slugs[row.pk] if model is Book else ())
            }
            return same - _in_use(model, same)

        unused_editions = untouched(editions, self.step.editions, Edition)
        unused_books = untouched(self.books.values(), self.step.books, Book)
        books, of_other_books = [], []
        for pk in self.books:
            own, entry = self.editions[pk], self.step.books.get(str(pk), {})
            new = [e for e in own if "checksum" in self.step.editions.get(str(e.pk), ())]
            unused = [edition for edition in own if edition.pk in unused_editions]
            if "checksum" in entry and own and pk in unused_books and unused == own:
                books.append(pk)
                continue
            if "checksum" not in entry and unused != own:
                of_other_books += [edition.pk for edition in unused]
                new = [edition for edition in new if edition not in unused]
            text = _("“%s” stays, since its book has been sold, shelved or edited.")
            for edition in new:
                self._keep(self.step.editions[str(edition.pk)]["line"], text % edition.sku)
        catalogue.delete_editions(of_other_books)
        catalogue.delete_books(books)
        # Otherwise a second import of the same export would take them for deleted on purpose.
        gone = [edition.sku for edition in editions if edition.pk in unused_editions]
        FormerSku.objects.filter(sku__in=gone, edition=None).delete()


def _in_use(model: type[Book | Edition], ids: set[int]) -> set[int]:
    """Those that any row refers to, in whichever app: an order, a shelf, a review, an alert."""
    used: set[int] = set()
    for relation in model._meta.get_fields(include_hidden=True) if ids else ():
        link = relation.remote_field
        if not (relation.auto_created and isinstance(link, ForeignKey)):
            continue
        if link.model not in OWN_ROWS and link.model._meta.app_label != "analytics":  # Mere views.
            rows = link.model._base_manager.filter(**{f"{link.name}__in": ids})
            used.update(rows.order_by().values_list(link.name, flat=True).distinct())
    return used
