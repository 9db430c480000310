"""Imports a catalogue file. Good rows are taken; every other row is listed with its reason."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.batches import batched
from core.db import after_commit, atomic_write
from core.errors import Invalid
from core.tables.reader import Row, Table
from shop.catalogue import editing, indexes
from shop.catalogue.changes import Change
from shop.catalogue.models import AppliedEdit
from shop.catalogue.renaming import PresentNames
from shop.importing import marks, preview
from shop.importing.columns import PRICES
from shop.importing.comparing import Comparer, Marked, Verdict, remember
from shop.importing.matching import Matcher
from shop.importing.overlap import reading_ahead
from shop.importing.rows import Entry, read_entry
from shop.importing.series import series_in_title
from shop.importing.survey import Survey, survey_of
from shop.orders.stock import skus_set_aside

# Each batch is one transaction, short enough that orders do not wait on an import.
BATCH_SIZE = 500


class Remark(NamedTuple):
    line: int
    text: str


class Reading(NamedTuple):
    line: int
    edit: editing.Edit | None  # None if the row is skipped.
    problems: list[str]
    marked: Marked | None = None


@dataclass
class Batch:
    last_line: int
    survey: Survey
    edits: dict[int, editing.Edit] = field(default_factory=dict)  # By line, as they were read.
    marked: dict[int, Marked] = field(default_factory=dict)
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


def import_books(
    table: Table,
    *,
    dry_run: bool = False,
    reached_line: Callable[[int], object] = lambda line: None,
) -> Report:
    report = Report()
    with closing(batches_of(table)) as batches:
        for batch in batches:
            apply(batch, report, dry_run=dry_run)
            reached_line(batch.last_line)
    if not dry_run:
        after_commit(indexes.warm)
    return report


def apply(
    batch: Batch, report: Report, *, dry_run: bool, uploaded_at: datetime | None = None
) -> None:
    """Saves the batch, and adds what became of it to the report."""
    save = _save if dry_run else atomic_write(_save)
    saved, skipped = save(batch, dry_run=dry_run, uploaded_at=uploaded_at)
    restocked, warnings = {}, list(batch.warnings)
    for line, (verdict, change) in saved.items():
        warnings += (Remark(line, text) for text in verdict.warnings)
        if change.is_new:
            report.added += 1
        elif said := preview.differences(change):
            note = f" ({verdict.stock_note})" if verdict.stock_note else ""
            report.changes.append(Remark(line, f"{change.book.sku}: {said}{note}"))
            if verdict.replaces_stock:
                restocked[change.book.sku] = line
        else:
            report.unchanged += 1
    if restocked:
        ordered = skus_set_aside()
        report.restocked_while_ordered |= {
            at: sku for sku, at in restocked.items() if sku in ordered
        }
    report.skipped += sorted(batch.skipped + skipped)
    report.warnings += sorted(warnings, key=lambda remark: remark.line)


def _save(
    batch: Batch, *, dry_run: bool, uploaded_at: datetime | None
) -> tuple[dict[int, tuple[Verdict, Change]], list[Remark]]:
    skus = [edit.sku for edit in batch.edits.values()]
    comparer = Comparer(skus, batch.survey, uploaded_at=uploaded_at, dry_run=dry_run)
    verdicts, skipped = {}, []
    for line, edit in batch.edits.items():
        try:
            verdicts[line] = comparer.judge(edit, batch.marked.get(line))
        except Invalid as problem:
            skipped.append(Remark(line, str(problem)))
    edits = [verdict.edit for verdict in verdicts.values()]
    changes = editing.compare(edits) if dry_run else editing.save_books(edits)
    saved = dict(zip(verdicts, zip(verdicts.values(), changes, strict=True), strict=True))
    if not dry_run:
        remember(
            [
                AppliedEdit(book=change.book, key=batch.marked[line].key, cells=verdict.applied)
                for line, (verdict, change) in saved.items()
                if verdict.applied is not None
            ]
        )
    return saved, skipped


def batches_of(table: Table) -> Generator[Batch, None, None]:
    """Close it if you stop early, since it watches this thread's queries."""
    survey = survey_of(table)
    read = partial(_read, survey=survey, matcher=Matcher(survey), names=PresentNames())
    with reading_ahead(map(read, table), BATCH_SIZE) as readings:
        for some in batched(readings, BATCH_SIZE):
            batch = Batch(some[-1].line, survey)
            for line, edit, problems, marked in some:
                if edit:
                    batch.edits[line] = edit
                if marked:
                    batch.marked[line] = marked
                remarks = batch.warnings if edit else batch.skipped
                remarks += (Remark(line, text) for text in problems)
            yield batch


def _read(row: Row, *, survey: Survey, matcher: Matcher, names: PresentNames) -> Reading:
    try:
        if row.problem:
            raise Invalid(row.problem)
        entry, marked = _entry(row.cells, survey)
        entry = replace(entry, **respelt) if (respelt := names.of(entry)) else entry
        sku = matcher.sku_for(entry, row.line)
    except Invalid as problem:
        return Reading(row.line, None, [str(problem)])
    # Only for a new book, since a missing column leaves a stored field alone.
    may_infer = entry.series is None and matcher.is_new(sku)
    if may_infer and (numbered := series_in_title(entry.values["title"])):
        entry.series = numbered[0]
        entry.values.setdefault("series_position", numbered[1])
    return Reading(row.line, entry.edit(sku), entry.warnings, marked)


def _entry(written: dict[str, str], survey: Survey) -> tuple[Entry, Marked | None]:
    if not (text := written.get(marks.COLUMN)):
        return read_entry(written, survey), None
    mark = marks.read_mark(text)
    if mark and mark.currency != survey.currency and any(map(written.get, PRICES)):
        entry = read_entry({n: cell for n, cell in written.items() if n not in PRICES}, survey)
        said = _("Its prices were exported in %(old)s, and the shop's currency is %(new)s.")
        entry.warnings.append(said % {"old": mark.currency, "new": survey.currency})
    else:
        entry = read_entry(written, survey)
    cells = marks.cells_of(entry.edit(entry.sku))
    if mark and not entry.sku:  # It gets its SKU back, unless it was copied for a new book.
        is_as_exported = all(cells[n] == mark.cells[n] for n in ("title", "isbn") if n in cells)
        if is_as_exported or text in survey.single_marks:
            entry.sku = mark.sku
    return entry, Marked(text, mark, cells)
