"""Reads and saves a catalogue file in batches. Each bad row is skipped with its reason."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.batches import batched
from core.db import atomic_write
from core.errors import Invalid
from core.tables.reader import Row, Table
from shop.catalogue import edits as catalogue_edits
from shop.catalogue import services as catalogue
from shop.catalogue.edits import Change
from shop.catalogue.models import AppliedEdit
from shop.catalogue.queries import CurrentNames
from shop.imports import marks, preview
from shop.imports.cells import series_in_title
from shop.imports.comparison import Comparer, MarkedRow, Resolution, record_applied_edits
from shop.imports.matching import Matcher
from shop.imports.rows import PRICES, FileProfile, ParsedRow, parse_row, profile_file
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


def read_batches(table: Table) -> Iterator[Batch]:
    profile = profile_file(table)
    matcher, names = Matcher(profile), CurrentNames()
    for rows in batched(table, BATCH_SIZE):
        batch = Batch(rows[-1].line, profile)
        for row in rows:
            try:
                _add_row(batch, row, matcher, names)
            except Invalid as problem:
                batch.skipped.append(Remark(row.line, str(problem)))
        yield batch


def _add_row(batch: Batch, row: Row, matcher: Matcher, names: CurrentNames) -> None:
    if row.problem:
        raise Invalid(row.problem)
    parsed, marked = _parse_with_mark(row.cells, batch.profile)
    parsed = replace(parsed, **renamed) if (renamed := names.of(parsed)) else parsed
    sku = matcher.sku_for(parsed, row.line)
    # Only a new book takes its series from its title: a missing column leaves a field alone.
    may_infer = parsed.series is None and matcher.is_new(sku)
    if may_infer and (numbered := series_in_title(parsed.values["title"])):
        parsed.series = numbered[0]
        parsed.values.setdefault("series_position", numbered[1])
    batch.edits[row.line] = parsed.edit(sku)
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
    batch: Batch, report: Report, *, dry_run: bool, uploaded_at: datetime | None = None
) -> None:
    """Saves the batch in one transaction, and adds the outcome to the report."""
    save = _save if dry_run else atomic_write(_save)
    saved, skipped = save(batch, dry_run=dry_run, uploaded_at=uploaded_at)
    restocked, warnings = {}, list(batch.warnings)
    for line, (resolution, change) in saved.items():
        warnings += (Remark(line, text) for text in resolution.warnings)
        if change.is_new:
            report.added += 1
        elif description := preview.describe_change(change):
            note = f" ({resolution.stock_note})" if resolution.stock_note else ""
            report.changes.append(Remark(line, f"{change.book.sku}: {description}{note}"))
            if resolution.replaces_stock:
                restocked[change.book.sku] = line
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
    batch: Batch, *, dry_run: bool, uploaded_at: datetime | None
) -> tuple[dict[int, tuple[Resolution, Change]], list[Remark]]:
    skus = [edit.sku for edit in batch.edits.values()]
    comparer = Comparer(skus, batch.profile, uploaded_at=uploaded_at, dry_run=dry_run)
    resolutions, skipped = {}, []
    for line, edit in batch.edits.items():
        try:
            resolutions[line] = comparer.resolve(edit, batch.marked.get(line))
        except Invalid as problem:
            skipped.append(Remark(line, str(problem)))
    edits = [resolution.edit for resolution in resolutions.values()]
    changes = catalogue_edits.compare_edits(edits) if dry_run else catalogue.save_books(edits)
    saved = dict(zip(resolutions, zip(resolutions.values(), changes, strict=True), strict=True))
    if not dry_run:
        record_applied_edits(
            [
                AppliedEdit(book=change.book, key=batch.marked[line].key, cells=resolution.applied)
                for line, (resolution, change) in saved.items()
                if resolution.applied is not None
            ]
        )
    return saved, skipped
