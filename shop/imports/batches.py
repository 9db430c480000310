"""Reads and saves a catalogue file in batches. Each bad row is skipped with its reason."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from core.batches import batched
from core.db import atomic_write
from core.errors import Invalid, Refusal
from core.tables.reader import Row
from core.text import tidy
from shop.catalogue import bulk
from shop.catalogue import edits as catalogue_edits
from shop.catalogue import services as catalogue
from shop.catalogue.edits import Change
from shop.catalogue.models import AppliedEdit, Book
from shop.catalogue.queries import CurrentNames, books_by_sku
from shop.imports import covers, marks, undo
from shop.imports.cells import series_in_title
from shop.imports.columns import PRICES
from shop.imports.comparison import Comparer, MarkedRow, Resolution, record_applied_edits
from shop.imports.matching import Grouper, Matcher
from shop.imports.models import BookImport, CoverLink, ImportRemark, Outcome, StockMode
from shop.imports.readers.base import Catalogue
from shop.imports.remarks import change_remark, remark, shorten
from shop.imports.rows import FileProfile, ParsedRow, parse_row, profile_file
from shop.merges.services import check_merge, merge_books
from shop.orders.stock import reserved_skus

# Each batch is one transaction, short enough that orders do not wait on an import.
BATCH_SIZE = 500


@dataclass
class Batch:
    """Consecutive rows of a file, parsed and matched to books. Everything is by line."""

    last_line: int
    profile: FileProfile
    stock_mode: str
    edits: dict[int, catalogue_edits.Edit] = field(default_factory=dict)
    marked: dict[int, MarkedRow] = field(default_factory=dict)
    withdrawn: dict[int, str] = field(default_factory=dict)  # With the reason.
    cover_urls: dict[int, str] = field(default_factory=dict)
    titles: dict[int, str] = field(default_factory=dict)
    old_paths: dict[int, str] = field(default_factory=dict)
    remarks: list[tuple[int, Outcome, str]] = field(default_factory=list)
    has_stored_quantity: bool = False  # A row gives one for an edition that the shop has.


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    unlisted: int = 0
    covers: int = 0
    remarks: list[ImportRemark] = field(default_factory=list)

    @property
    def skipped(self) -> int:
        return sum(remark.outcome == Outcome.SKIPPED for remark in self.remarks)


def read_batches(file: Catalogue, stock_mode: str = StockMode.AUTO) -> Iterator[Batch]:
    profile = profile_file(file)
    if stock_mode == StockMode.SET:
        profile = replace(profile, is_stock_list=True)
    matcher = Matcher(profile, may_repeat=stock_mode == StockMode.ADD)
    grouper, names = Grouper(profile, matcher), CurrentNames()
    for rows in batched(file, BATCH_SIZE):
        batch = Batch(rows[-1].line, profile, stock_mode)
        for row in rows:
            batch.titles[row.line] = row.cells.get("title", "")
            try:
                _add_row(batch, row, matcher, grouper, names)
            except Invalid as problem:
                batch.remarks.append((row.line, Outcome.SKIPPED, str(problem)))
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
    sku = matcher.sku_for(parsed, row.line, cells.get("if_new", ""))
    is_new, work = matcher.is_new(sku, row.line), ""
    batch.has_stored_quantity |= "stock" in parsed.values and not is_new
    if batch.stock_mode == StockMode.ADD and not is_new:
        parsed = ParsedRow(values=parsed.values)
        parsed.keep_only({"stock"})
    elif "withdrawn" in cells:
        batch.withdrawn[row.line] = cells["withdrawn"]
    else:
        work = grouper.work_for(parsed, sku, row.line, is_marked=bool(marked))
    # Only a new book takes its series from its title: a missing column leaves a field alone.
    may_infer = parsed.series is None and is_new and not work
    if may_infer and (numbered := series_in_title(parsed.values["title"])):
        parsed.series = numbered[0]
        parsed.values.setdefault("series_position", numbered[1])
    batch.edits[row.line] = parsed.edit(sku, work, keeps_tags=batch.profile.is_feed)
    batch.remarks += ((row.line, Outcome.CELL_LEFT_OUT, text) for text in parsed.warnings)
    batch.remarks += ((row.line, Outcome.TO_CHECK, text) for text in (*row.notes, *parsed.notes))
    if parsed.cover_url:
        batch.cover_urls[row.line] = parsed.cover_url
    if parsed.old_path:
        batch.old_paths[row.line] = parsed.old_path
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


@atomic_write
def save_batch(batch: Batch, job: BookImport) -> Report:
    """Saves nothing unless the job is confirmed."""
    comparer = Comparer(
        [edit.sku for edit in batch.edits.values()],
        batch.profile,
        uploaded_at=job.uploaded_at,
        dry_run=not job.is_confirmed,
    )
    remarks, resolutions = list(batch.remarks), {}
    for line in batch.edits:
        try:
            resolutions[line] = _resolve(batch, line, comparer, job)
        except Refusal as problem:
            remarks.append((line, Outcome.SKIPPED, str(problem)))
    edits = [resolution.edit for resolution in resolutions.values()]
    if job.is_confirmed:
        saved = catalogue.save_books(edits, by=job.uploaded_by, reason=job.reason, note=job.name)
    else:
        saved = catalogue_edits.compare_edits(edits)
    changes = dict(zip(resolutions, saved, strict=True))
    links = [
        CoverLink(job=job, edition=change.edition, url=batch.cover_urls[line])
        for line, change in changes.items()
        if line in batch.cover_urls and change.edition and covers.lacks_cover(change.edition)
    ]
    if job.is_confirmed:
        bulk.insert_rows(links)
        paths = {path: changes[at].book.pk for at, path in batch.old_paths.items() if at in changes}
        catalogue.record_former_addresses(paths)
        earlier = _record_edits_of_an_export(batch, resolutions, changes, comparer)
        merged = [line for line, resolution in resolutions.items() if resolution.is_merged]
        undo.record_step(job, changes, merged, earlier)
    report = _report(resolutions, changes)
    report.remarks += (remark(*each) for each in remarks)
    for each in report.remarks:
        title = changes[each.line].book.title if each.line in changes else batch.titles[each.line]
        each.title = shorten(tidy(title))
    report.covers = len(links)
    return report


def _resolve(batch: Batch, line: int, comparer: Comparer, job: BookImport) -> Resolution:
    edit = batch.edits[line]
    if line in batch.withdrawn:
        return comparer.resolve_withdrawal(edit, batch.withdrawn[line])
    if batch.stock_mode == StockMode.ADD:
        resolution = comparer.resolve_delivery(edit)
    else:
        is_count = batch.stock_mode == StockMode.SET
        resolution = comparer.resolve(edit, batch.marked.get(line), is_count=is_count)
    if resolution.edit.work and comparer.is_stored(edit.sku):
        resolution.is_merged = _merge(resolution.edit, job)
    return resolution


def _merge(edit: catalogue_edits.Edit, job: BookImport) -> bool:
    """A stored edition whose `work` cell names another book takes its whole book there."""
    books = books_by_sku(Book.objects.all(), [edit.work, edit.sku])
    if len(set(books.values())) < 2:
        return False
    if job.is_confirmed:
        merge_books(books[edit.work], [books[edit.sku]], by=job.uploaded_by)
    else:
        check_merge([books[edit.work], books[edit.sku]])
    return True


def _record_edits_of_an_export(
    batch: Batch, resolutions: dict[int, Resolution], changes: dict[int, Change], comparer: Comparer
) -> list[AppliedEdit]:
    """Returns what they replace."""
    applied = [
        AppliedEdit(edition=edition, key=marked.key, cells=resolutions[line].applied)
        for line, marked in batch.marked.items()
        if line in changes and resolutions[line].applied is not None
        if (edition := changes[line].edition)
    ]
    record_applied_edits(applied)
    return [
        AppliedEdit(edition=a.edition, key=a.key, cells=comparer.applied_before(a.edition, a.key))
        for a in applied
    ]


def _report(resolutions: dict[int, Resolution], changes: dict[int, Change]) -> Report:
    report, restocked = Report(), dict[str, int]()
    new_books = {change.book.sku for change in changes.values() if change.is_new}
    for line, resolution in resolutions.items():
        change = changes[line]
        report.remarks += (remark(line, Outcome.CELL_LEFT_OUT, t) for t in resolution.warnings)
        report.remarks += (remark(line, Outcome.TO_CHECK, text) for text in resolution.notes)
        if is_added := change.is_new or change.adds_edition:
            report.added += 1
            report.unlisted += not change.book.is_listed
            if change.book.sku in new_books:
                continue
            change = replace(change, editions=[])  # It may still change the book that it joins.
        merged_into = resolution.edit.work if resolution.is_merged else ""
        found = change_remark(line, change, merged_into=merged_into, note=resolution.stock_note)
        report.remarks += filter(None, [found])
        if not is_added:
            report.updated += bool(found)
            report.unchanged += not found
            restocked |= {resolution.edit.sku: line} if resolution.replaces_stock else {}
    text = _("Open orders hold copies of “%s”. Check that its stock does not count them.")
    for sku in restocked.keys() & reserved_skus() if restocked else ():
        report.remarks.append(remark(restocked[sku], Outcome.TO_CHECK, text % sku))
    return report
