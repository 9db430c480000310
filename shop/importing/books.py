"""Imports a catalogue file. Good rows are taken; every other row is listed with its reason."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from core.batches import batched
from core.errors import Invalid
from core.tables.reading import Row, Table
from core.transactions import after_commit
from shop.catalogue import editing, indexes
from shop.importing.matching import Matcher
from shop.importing.overlap import reading_ahead
from shop.importing.rows import read_entry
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


@dataclass
class Batch:
    last_line: int
    edits: dict[int, editing.Edit] = field(default_factory=dict)  # By line.
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    restocked_while_ordered: dict[int, str] = field(default_factory=dict)  # SKUs by line.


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


def apply(batch: Batch, report: Report, *, dry_run: bool) -> None:
    """Saves the batch, and adds what became of it to the report."""
    edits = list(batch.edits.values())
    changes = editing.compare(edits) if dry_run else editing.save_books(edits)
    restocked = {}
    for line, change in zip(batch.edits, changes, strict=True):
        if change.is_new:
            report.added += 1
        elif change:
            report.updated += 1
            if "stock" in change.columns:
                restocked[change.book.sku] = line
        else:
            report.unchanged += 1
    if restocked:
        ordered = skus_set_aside()
        report.restocked_while_ordered |= {
            at: sku for sku, at in restocked.items() if sku in ordered
        }
    report.skipped += batch.skipped
    report.warnings += batch.warnings


def batches_of(table: Table) -> Generator[Batch, None, None]:
    """Close it if you stop early, since it watches this thread's queries."""
    survey = survey_of(table)
    matcher = Matcher(survey.skus)
    with reading_ahead((_read(row, survey, matcher) for row in table), BATCH_SIZE) as readings:
        for some in batched(readings, BATCH_SIZE):
            batch = Batch(some[-1].line)
            for line, edit, problems in some:
                if edit:
                    batch.edits[line] = edit
                remarks = batch.warnings if edit else batch.skipped
                remarks += (Remark(line, text) for text in problems)
            yield batch


def _read(row: Row, survey: Survey, matcher: Matcher) -> Reading:
    try:
        return Reading(row.line, *_edit_and_warnings(row, survey, matcher))
    except Invalid as problem:
        return Reading(row.line, None, [str(problem)])


def _edit_and_warnings(
    row: Row, survey: Survey, matcher: Matcher
) -> tuple[editing.Edit, list[str]]:
    if row.problem:
        raise Invalid(row.problem)
    entry = read_entry(row.cells, survey)
    sku = matcher.sku_for(entry, row.line)
    # Only for a new book, since a missing column leaves a stored field alone.
    may_infer = entry.series is None and matcher.is_new(sku)
    if may_infer and (numbered := series_in_title(entry.values["title"])):
        entry.series = numbered[0]
        entry.values.setdefault("series_position", numbered[1])
    names = entry.authors, entry.tags, entry.series, entry.publisher
    return editing.Edit(sku, entry.values, *names), entry.warnings
