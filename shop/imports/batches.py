"""Reads and saves a catalogue file in batches. Each bad row is skipped with its reason."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Member
from core.batches import batched
from core.db import atomic_write
from core.errors import Invalid, Refusal
from core.tables.reader import Row, Table
from shop.catalogue import edits as catalogue_edits
from shop.catalogue import services as catalogue
from shop.catalogue.edits import Change
from shop.catalogue.models import AppliedEdit, Book, Reason
from shop.catalogue.queries import CurrentNames, books_by_sku
from shop.imports import marks, preview
from shop.imports.cells import series_in_title
from shop.imports.comparison import Comparer, MarkedRow, Resolution, record_applied_edits
from shop.imports.matching import Grouper, Matcher
from shop.imports.models import StockMode
from shop.imports.rows import PRICES, FileProfile, ParsedRow, parse_row, profile_file
from shop.merges.services import check_merge, merge_books
from shop.orders.stock import reserved_skus

# Each batch is one transaction, short enough that orders do not wait on an import.
BATCH_SIZE = 500


class Remark(NamedTuple):
    line: int
    text: str


@dataclass
class Batch:
    """Consecutive rows of a file, parsed and matched to books."""

    last_line: int
    profile: FileProfile
    stock_mode: str
    edits: dict[int, catalogue_edits.Edit] = field(default_factory=dict)  # By line.
    marked: dict[int, MarkedRow] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)


@dataclass
class Report:
    added: int = 0
    unchanged: int = 0
    changes: list[Remark] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    restocked_while_ordered: dict[int, str] = field(default_factory=dict)  # SKUs by line.

    @property
    def updated(self) -> int:
        return len(self.changes)


def read_batches(table: Table, stock_mode: str = StockMode.AUTO) -> Iterator[Batch]:
    profile = profile_file(table)
    if stock_mode == StockMode.SET:
        profile = replace(profile, is_stock_list=True)
    matcher = Matcher(profile, may_repeat=stock_mode == StockMode.ADD)
    grouper, names = Grouper(profile, matcher), CurrentNames()
    for rows in batched(table, BATCH_SIZE):
        batch = Batch(rows[-1].line, profile, stock_mode)
        for row in rows:
            try:
                _add_row(batch, row, matcher, grouper, names)
            except Invalid as problem:
                batch.skipped.append(Remark(row.line, str(problem)))
        yield batch


def _add_row(
    batch: Batch, row: Row, matcher: Matcher, grouper: Grouper, names: CurrentNames
) -> None:
    if row.problem:
        raise Invalid(row.problem)
    cells = row.cells
    if batch.stock_mode == StockMode.KEEP:
        cells = {name: cell for name, cell in cells.items() if name != "stock"}
    parsed, marked = _parse_with_mark(cells, batch.profile)
    parsed = replace(parsed, **renamed) if (renamed := names.of(parsed)) else parsed
    sku = matcher.sku_for(parsed, row.line)
    is_new, work = matcher.is_new(sku, row.line), ""
    if batch.stock_mode == StockMode.ADD and not is_new:
        parsed.keep_only({"stock"})
    else:
        work = grouper.work_for(parsed, sku, row.line, is_marked=bool(marked))
    # Only a new book takes its series from its title: a missing column leaves a field alone.
    may_infer = parsed.series is None and is_new and not work
    if may_infer and (numbered := series_in_title(parsed.values["title"])):
        parsed.series = numbered[0]
        parsed.values.setdefault("series_position", numbered[1])
    batch.edits[row.line] = parsed.edit(sku, work)
    batch.warnings += (Remark(row.line, text) for text in parsed.warnings)
    if marked:
        batch.marked[row.line] = marked


def _parse_with_mark(
    raw: dict[str, str], profile: FileProfile
) -> tuple[ParsedRow, MarkedRow | None]:
    if not (text := raw.get(marks.COLUMN)):
        return parse_row(raw, profile), None
    mark = marks.read_mark(text)
    if mark and mark.currency != profile.currency and any(map(raw.get, PRICES)):
        parsed = parse_row({n: cell for n, cell in raw.items() if n not in PRICES}, profile)
        warning = _("Its prices were exported in %(old)s, and the shop's currency is %(new)s.")
        parsed.warnings.append(warning % {"old": mark.currency, "new": profile.currency})
    else:
        parsed = parse_row(raw, profile)
    cells = marks.cell_checksums(parsed.edit(parsed.sku))
    if mark and not parsed.sku:  # The mark has the SKU, unless the row was copied for a new book.
        is_as_exported = all(cells[n] == mark.cells[n] for n in ("title", "isbn") if n in cells)
        if is_as_exported or text in profile.single_marks:
            parsed.sku = mark.sku
    return parsed, MarkedRow(text, mark, cells)


def save_batch(
    batch: Batch,
    report: Report,
    *,
    dry_run: bool,
    uploaded_at: datetime | None = None,
    source: str = "",
    by: Member | None = None,
) -> None:
    """Saves the batch in one transaction, and adds the outcome to the report.

    The stock ledger names the file, `source`, and who imported it.
    """
    save = _save if dry_run else atomic_write(_save)
    saved, skipped = save(batch, dry_run=dry_run, uploaded_at=uploaded_at, source=source, by=by)
    restocked, warnings = {}, list(batch.warnings)
    for line, (resolution, change) in saved.items():
        warnings += (Remark(line, text) for text in resolution.warnings)
        sku = change.edition.sku if change.edition else change.book.sku
        if change.is_new or change.adds_edition:
            report.added += 1
        elif description := "; ".join(
            filter(None, [resolution.merged, preview.describe_change(change)])
        ):
            note = f" ({resolution.stock_note})" if resolution.stock_note else ""
            report.changes.append(Remark(line, f"{sku}: {description}{note}"))
            if resolution.replaces_stock:
                restocked[sku] = line
        else:
            report.unchanged += 1
    if restocked:
        ordered = reserved_skus()
        report.restocked_while_ordered |= {
            at: sku for sku, at in restocked.items() if sku in ordered
        }
    report.skipped += sorted(batch.skipped + skipped)
    report.warnings += sorted(warnings, key=lambda remark: remark.line)


def _save(
    batch: Batch, *, dry_run: bool, uploaded_at: datetime | None, source: str, by: Member | None
) -> tuple[dict[int, tuple[Resolution, Change]], list[Remark]]:
    skus = [edit.sku for edit in batch.edits.values()]
    comparer = Comparer(skus, batch.profile, uploaded_at=uploaded_at, dry_run=dry_run)
    resolutions, skipped = {}, []
    for line, edit in batch.edits.items():
        try:
            if batch.stock_mode == StockMode.ADD:
                resolution = comparer.resolve_delivery(edit)
            else:
                is_count = batch.stock_mode == StockMode.SET
                resolution = comparer.resolve(edit, batch.marked.get(line), is_count=is_count)
            if resolution.edit.work and comparer.is_stored(edit.sku):
                resolution.merged = _merge(resolution.edit, dry_run=dry_run, by=by)
            resolutions[line] = resolution
        except Refusal as problem:
            skipped.append(Remark(line, str(problem)))
    edits = [resolution.edit for resolution in resolutions.values()]
    if dry_run:
        changes = catalogue_edits.compare_edits(edits)
    else:
        reason = Reason.DELIVERY if batch.stock_mode == StockMode.ADD else Reason.IMPORT
        changes = catalogue.save_books(edits, by=by, reason=reason, note=source)
    saved = dict(zip(resolutions, zip(resolutions.values(), changes, strict=True), strict=True))
    if not dry_run:
        record_applied_edits(
            [
                AppliedEdit(
                    edition=change.edition, key=batch.marked[line].key, cells=resolution.applied
                )
                for line, (resolution, change) in saved.items()
                if resolution.applied is not None and change.edition
            ]
        )
    return saved, skipped


def _merge(edit: catalogue_edits.Edit, *, dry_run: bool, by: Member | None) -> str:
    """A stored edition whose `work` cell names another book takes its whole book there."""
    books = books_by_sku(Book.objects.all(), [edit.work, edit.sku])
    if len(set(books.values())) < 2:
        return ""
    if dry_run:
        check_merge([books[edit.work], books[edit.sku]])
    else:
        merge_books(books[edit.work], [books[edit.sku]], by=by)
    return _("its book is merged into %s") % edit.work
