"""The writes of a library import.

1. `start_library_import` reads the file, and queues each of its books as a `LibraryRow`.
2. A worker calls `run_import`, which shelves the rows that surely match a book. The rest wait.
3. The member chooses a book for a waiting row, or discards it. Each night they are matched again.

Every write takes the member's lock first.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict
from core.jobs import JobStatus
from core.redis.rate_limit import Rate, count_call
from core.text import digest, tidy
from shop.catalogue.models import Book
from social.imports.exports import Export, read_export
from social.imports.matching import Match, Matcher, work_key
from social.imports.models import (
    MAX_ROWS,
    SECOND_REVIEW,
    WAITING,
    LibraryImport,
    LibraryRow,
    RowState,
)
from social.imports.rows import Outcome, keep_waiting, make_missing_shelves, process_row, shelve_row
from social.reviews.services import write_review
from social.shelves.models import Audience, Review, is_narrower
from social.shelves.services import change_entry

START_RATE = Rate.parse("30/hour")
MAX_STORED_ROWS = 2 * MAX_ROWS
MAX_WARNINGS = 300
BATCH_SIZE = 25  # Small, since the member's other writes wait for a batch.


# Starting and stopping


def start_library_import(
    member: Member, file: "UploadedFile[Any]", *, audience: str, with_reviews: bool
) -> LibraryImport:
    """The file is read at once and not kept, so its private notes are never stored."""
    count_call(f"library:{member.pk}", START_RATE)
    name = tidy(file.name or "")[:255] or "export.csv"
    with NamedTemporaryFile() as copy:
        copy.writelines(file.chunks())
        copy.flush()
        export = read_export(Path(copy.name), name, with_reviews=with_reviews)
    seen: Counter[str] = Counter()  # Two editions may be written alike, and differ in review.
    for row in export.rows:
        row.member = member
        if not (row.audience and is_narrower(row.audience, than=audience)):
            row.audience = audience
        seen[names := repr((row.title, row.authors[:1], row.isbns))] += 1
        row.key = digest(f"{names} {seen[names]}")
        row.work = digest(work_key(row.title, row.authors, row.isbns))
    return _queue_rows(member, name, export)


@atomic_write
def _queue_rows(member: Member, name: str, export: Export) -> LibraryImport:
    job = _start_job(
        member,
        name=name,
        total=len(export.rows),
        skipped=export.skipped,
        warnings=export.warnings[:MAX_WARNINGS],
        warning_count=len(export.warnings),
    )
    keys = {*member.library_rows.values_list("key", flat=True), *(row.key for row in export.rows)}
    if len(keys) > MAX_STORED_ROWS:
        raise Conflict(_("Too many books from earlier imports are waiting. Discard them first."))
    LibraryRow.objects.bulk_create(export.rows, batch_size=100)
    with suppress(Conflict):  # The rows then say that there are too many shelves.
        make_missing_shelves(member, _mixed_shelves(export.rows))
    return job


def _mixed_shelves(rows: list[LibraryRow]) -> dict[str, str]:
    """The shelves whose books differ in audience, each with the widest of those audiences.

    They are made first, since a shelf otherwise takes the audience of its first book.
    """
    found: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for name in row.shelves:
            found[name].add(row.audience)
    return {
        name: min(each, key=Audience.values.index) for name, each in found.items() if len(each) > 1
    }


def start_rematch(member: Member) -> LibraryImport:
    """Matches the waiting rows again, in case the shop has added their books."""
    if running := member.library_imports.filter(status=JobStatus.WORKING, name="").first():
        return running
    count_call(f"library:{member.pk}", START_RATE)
    if not (total := member.library_rows.filter(state__in=WAITING).count()):
        raise Conflict(_("None of your books is waiting."))
    return _start_job(member, total=total)


@atomic_write
def _start_job(member: Member, **fields: Any) -> LibraryImport:
    lock_members(member)
    if member.library_imports.filter(status=JobStatus.WORKING).exists():
        raise Conflict(_("Your last import is still running. Wait for it, or stop it."))
    member.library_imports.all().delete()
    job = member.library_imports.create(**fields)
    job.start()
    return job


def cancel_import(member: Member) -> None:
    job = member.library_imports.first()
    if not (job and job.cancel()):
        raise Conflict(_("This import has ended already."))


# In the worker


def run_import(job: LibraryImport) -> None:
    matcher = Matcher()
    while _import_batch(job, matcher):
        pass


@atomic_write
def _import_batch(job: LibraryImport, matcher: Matcher) -> bool:
    """Commits a batch with its checkpoint. Returns False when no rows are left."""
    lock_members(Member(pk=job.member_id))
    job.report()  # This raises if the import was stopped, or its member deleted.
    job.refresh_from_db()  # A transaction that is retried must not count its rows twice.
    states = WAITING if job.is_rematch else [RowState.QUEUED]
    remaining = job.member.library_rows.filter(state__in=states, pk__gt=job.last_row_id)
    if not (rows := list(remaining.order_by("pk")[:BATCH_SIZE])):
        return False
    last_row_id = rows[-1].pk  # Read now, since shelving deletes the row.
    outcomes: Counter[Outcome] = Counter()
    warnings = []
    for row in rows:
        outcome, warning = process_row(row, _match(row, matcher))
        outcomes[outcome] += 1
        if warning:
            warnings.append([row.line, f"{row.label}: {warning}"])
    job.checkpoint(
        last_row_id=last_row_id,
        progress=job.progress + len(rows),
        shelved=job.shelved + outcomes[Outcome.SHELVED],
        unchanged=job.unchanged + outcomes[Outcome.UNCHANGED],
        waiting=job.waiting + outcomes[Outcome.WAITING],
        warnings=[*job.warnings, *warnings][:MAX_WARNINGS],
        warning_count=job.warning_count + len(warnings),
    )
    return True


def rematch_all_members() -> None:
    """A book that the shop has added reaches members' shelves, and leaves the wanted titles."""
    waiting = LibraryRow.objects.filter(state__in=WAITING, member__is_active=True)
    if not waiting.exists():
        return
    matcher = Matcher()
    for member in Member.objects.filter(pk__in=waiting.values("member")):
        changed = {
            row.pk: match
            for row in waiting.filter(member=member).defer("review")
            if (match := _match(row, matcher)).book or list(match.candidates) != row.candidates
        }
        for batch in batched(changed, BATCH_SIZE):
            _apply_matches(member, {pk: changed[pk] for pk in batch})


@atomic_write
def _apply_matches(member: Member, matches: dict[int, Match]) -> None:
    lock_members(member)
    for row in member.library_rows.filter(pk__in=matches, state__in=WAITING):
        process_row(row, matches[row.pk])


def _match(row: LibraryRow, matcher: Matcher) -> Match:
    return matcher.match(row.title, row.authors, row.isbns, row.sku)


# The member's choices about a waiting row


@atomic_write
def choose_book(member: Member, pk: int, book: Book) -> bool:
    """Shelves the row as this book. Returns whether its review is kept as a second review."""
    lock_members(member)
    row = member.library_rows.filter(pk=pk, state=RowState.CHOSEN, chosen=book).first()
    if row is None:
        row = _lock_waiting_row(member, pk)
        row.chosen = book
        shelve_row(row, book)
    return bool(row.review)


@atomic_write
def add_second_review(member: Member, pk: int) -> None:
    """Appends the row's review to the member's review of the book."""
    lock_members(member)
    row = member.library_rows.filter(SECOND_REVIEW, pk=pk).first()
    if row and row.chosen:
        held = Review.objects.filter(entry__member=member, book=row.chosen).first()
        if not member.entries.filter(book=row.chosen).exists():  # Taken off the shelves since.
            change_entry(member, row.chosen, audience=Audience.ONLY_ME)
        text = f"{held.text}\n\n{row.review}" if held else row.review
        write_review(member, row.chosen, text, has_spoilers=row.has_spoilers or None)
        discard_row(member, pk)


@atomic_write
def reject_candidates(member: Member, pk: int) -> None:
    """The row goes on waiting for the shop, and these books are not offered for it again."""
    row = _lock_waiting_row(member, pk)
    row.rejected = [*row.rejected, *row.candidates]
    keep_waiting(row, [])


@atomic_write
def discard_row(member: Member, pk: int) -> None:
    """Discards a waiting row, or the second review of a shelved one."""
    lock_members(member)
    member.library_rows.filter(state=RowState.DISCARDED).exclude(pk=pk).delete()
    member.library_rows.filter(pk=pk, state__in=WAITING).update(state=RowState.DISCARDED)
    member.library_rows.filter(SECOND_REVIEW, pk=pk).update(review="")


@atomic_write
def restore_row(member: Member, pk: int) -> None:
    lock_members(member)
    for row in member.library_rows.filter(pk=pk, state=RowState.DISCARDED):
        row.state = RowState.UNDECIDED if row.candidates else RowState.MISSING
        row.save(update_fields=["state"])


@atomic_write
def discard_all_rows(member: Member) -> None:
    """Discards the waiting rows and the remembered choices. Second reviews stay."""
    lock_members(member)
    member.library_rows.exclude(state=RowState.QUEUED).exclude(SECOND_REVIEW).delete()


def _lock_waiting_row(member: Member, pk: int) -> LibraryRow:
    lock_members(member)
    if not (row := member.library_rows.filter(pk=pk, state__in=WAITING).first()):
        raise Conflict(_("That book is no longer waiting."))
    return row
