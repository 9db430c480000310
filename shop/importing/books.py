"""Imports a catalogue file. Good rows are taken; every other row is listed with its reason."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from core.batches import batched
from core.errors import Invalid
from core.tables.reading import Table
from core.text import tidy
from core.transactions import after_commit
from shop.catalogue import editing, indexes
from shop.importing.matching import Matcher
from shop.importing.rows import COLUMNS, read_entry
from shop.importing.separators import find_separators
from shop.orders.stock import skus_set_aside

# Each batch is one transaction, short enough that orders do not wait on an import.
BATCH_SIZE = 500


class Remark(NamedTuple):
    line: int
    text: str


@dataclass
class Report:
    added: list[str] = field(default_factory=list)
    updated: int = 0
    unchanged: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    restocked_while_ordered: list[str] = field(default_factory=list)


def open_catalogue(path: Path, encoding: str | None = None) -> Table:
    table = Table(path, COLUMNS, encoding=encoding)
    if table.positions.keys().isdisjoint(["title", "sku", "isbn", "isbn13"]):
        raise Invalid(
            f"{path} has no title, SKU or ISBN column, so its books cannot be told apart."
        )
    return table


def import_books(
    table: Table,
    *,
    dry_run: bool = False,
    reached_line: Callable[[int], object] = lambda line: None,
) -> Report:
    report = Report()
    set_aside = skus_set_aside()
    apply = editing.compare if dry_run else editing.save_books
    for edits in batched(_edits(table, report, reached_line), BATCH_SIZE):
        for change in apply(edits):
            if "stock" in change.columns and change.book.sku in set_aside:
                report.restocked_while_ordered.append(change.book.sku)
            if change.is_new:
                report.added.append(change.book.sku)
            elif change:
                report.updated += 1
            else:
                report.unchanged += 1
    if not dry_run:
        after_commit(indexes.warm)
    return report


def _edits(
    table: Table, report: Report, reached_line: Callable[[int], object]
) -> Iterator[editing.Edit]:
    first_look = [[row.cells.get(name, "") for name in ("sku", "authors", "tags")] for row in table]
    skus, authors, tags = zip(*first_look, strict=True) if first_look else ((), (), ())
    matcher, separators = Matcher(set(map(tidy, skus))), find_separators(authors, tags)
    for row in table:
        reached_line(row.line)
        try:
            if row.problem:
                raise Invalid(row.problem)
            entry = read_entry(row.cells, separators)
            sku = matcher.sku_for(entry, row.line)
        except Invalid as problem:
            report.skipped.append(Remark(row.line, str(problem)))
        else:
            report.warnings += (Remark(row.line, text) for text in entry.warnings)
            yield editing.Edit(sku, entry.values, entry.authors, entry.tags)
