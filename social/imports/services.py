"""Starting and stopping a member's import."""

import logging
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import InterfaceError, OperationalError
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.batches import batched
from core.db import atomic_write
from core.errors import Conflict
from core.jobs import start_soon
from core.redis.rate_limit import Rate, count_call
from core.text import digest, tidy
from shop.catalogue.models import Book
from social.imports import rows
from social.imports.exports import Export, read_export
from social.imports.matching import Match, Matcher, work_key
from social.imports.models import (
    MAX_ROWS,
    SECOND_REVIEW,
    WAITING,
    LibraryImport,
    LibraryRow,
    RowState,
    Stage,
)
from social.imports.rows import process_row
from social.imports.tasks import bring_library
from social.reviews.services import write_review
from social.shelves.models import Audience, Review, is_narrower
from social.shelves.services import change_entry

START_RATE = Rate.parse("30/hour")
MAX_STORED_ROWS = 2 * MAX_ROWS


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
        remarks=export.remarks[:MAX_REMARKS],
        remark_count=len(export.remarks),
    )
    keys = {*member.library_rows.values_list("key", flat=True), *(row.key for row in export.rows)}
    if len(keys) > MAX_STORED_ROWS:
        raise Conflict(_("Too many rows of your earlier files are kept. Discard those first."))
    LibraryRow.objects.bulk_create(export.rows, batch_size=100)
    with suppress(Conflict):  # The rows then say that there are too many shelves.
        rows.make_missing_shelves(member, _mixed_shelves(export.rows))
    return job


def _mixed_shelves(rows: list[LibraryRow]) -> dict[str, str]:
    """Those whose books differ in audience, each with the widest.

    They are made ahead, since a shelf otherwise takes the audience of its first book.
    """
    found: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for name in row.shelves:
            found[name].add(row.audience)
    return {
        name: min(each, key=Audience.values.index) for name, each in found.items() if len(each) > 1
    }


def start_rematch(member: Member) -> LibraryImport:
    """For the rows that are waiting, in case the shop has gained their books."""
    if running := member.library_imports.filter(stage=Stage.WORKING, name="").first():
        return running
    count_call(f"library:{member.pk}", START_RATE)
    if not (total := member.library_rows.filter(state__in=WAITING).count()):
        raise Conflict(_("None of your books is waiting."))
    return _start_job(member, total=total)


def cancel_import(member: Member) -> None:
    job = member.library_imports.first()
    if not (job and (job.stage == Stage.CANCELLED or end(job, Stage.CANCELLED))):
        raise Conflict(_("This import has ended already."))


@atomic_write
def _start_job(member: Member, **fields: Any) -> LibraryImport:
    lock_members(member)
    if member.library_imports.filter(stage=Stage.WORKING).exists():
        raise Conflict(_("Your last import is still running. Wait for it, or stop it."))
    member.library_imports.all().delete()
    job = member.library_imports.create(**fields)
    start_soon(bring_library, job.pk)
    return job


# The worker's part. A batch commits with the note of how far it got, so any worker can go on.


logger = logging.getLogger(__name__)

# Few, since the member's other clicks wait for a batch.
ROWS_AT_ONCE = 25
MAX_REMARKS = 300
PATIENCE = timedelta(minutes=1)
MAX_FRUITLESS_TURNS = 3


def unattended() -> QuerySet[LibraryImport]:
    silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - PATIENCE)
    return LibraryImport.objects.filter(silent, stage=Stage.WORKING)


def work_on(pk: int) -> None:
    claim = {"heard_at": timezone.now(), "fruitless_turns": F("fruitless_turns") + 1}
    if not unattended().filter(pk=pk).update(**claim):
        return
    if not (job := LibraryImport.objects.select_related("member").filter(pk=pk).first()):
        return
    if job.fruitless_turns > MAX_FRUITLESS_TURNS:
        end(job, Stage.FAILED)
        return
    try:
        matcher = Matcher()
        while _take_batch(job.member, pk, matcher):
            pass
    except (OperationalError, InterfaceError):
        raise  # The database is away. The sweep asks again.
    except Exception:
        logger.exception("Library import %d failed", pk)
        end(job, Stage.FAILED)


@atomic_write
def end(job: LibraryImport, stage: Stage) -> bool:
    """What is shelved stays, and no more is once this returns. False if it had ended."""
    lock_members(job.member)
    if not LibraryImport.objects.filter(pk=job.pk, stage=Stage.WORKING).update(stage=stage):
        return False
    job.member.library_rows.filter(state=RowState.QUEUED).delete()
    return True


@atomic_write
def _take_batch(member: Member, pk: int, matcher: Matcher) -> bool:
    lock_members(member)
    if not (job := LibraryImport.objects.filter(pk=pk, stage=Stage.WORKING).first()):
        return False
    due = member.library_rows.filter(state__in=[RowState.QUEUED] if job.name else WAITING)
    rows = list(due.filter(pk__gt=job.reached_row).order_by("pk")[:ROWS_AT_ONCE])
    for row in rows:
        job.reached_row = row.pk
        outcome, remark = process_row(row, _match(row, matcher))
        setattr(job, outcome, getattr(job, outcome) + 1)
        if remark:
            job.remarks = [*job.remarks, [row.line, f"{row.label}: {remark}"]][:MAX_REMARKS]
            job.remark_count += 1
    job.stage = Stage.WORKING if rows else Stage.DONE
    job.heard_at, job.fruitless_turns = timezone.now(), 0
    job.save()
    return bool(rows)


def look_again_for_everyone() -> None:
    """So that a book the shop has gained reaches its shelves, and leaves the wanted titles."""
    waiting = LibraryRow.objects.filter(state__in=WAITING, member__is_active=True)
    if not waiting.exists():
        return
    matcher = Matcher()
    for member in Member.objects.filter(pk__in=waiting.values("member")):
        rows = waiting.filter(member=member).defer("review")
        news = {
            row.pk: match
            for row in rows
            if (match := _match(row, matcher)).book or list(match.candidates) != row.candidates
        }
        for batch in batched(news, ROWS_AT_ONCE):
            _settle_waiting(member, {pk: news[pk] for pk in batch})


@atomic_write
def _settle_waiting(member: Member, matches: dict[int, Match]) -> None:
    lock_members(member)
    for row in member.library_rows.filter(pk__in=matches, state__in=WAITING):
        process_row(row, matches[row.pk])


def _match(row: LibraryRow, matcher: Matcher) -> Match:
    return matcher.match(row.title, row.authors, row.isbns, row.sku)


# What a member says of a row that could not be matched for sure.


@atomic_write
def choose_book(member: Member, pk: int, book: Book) -> bool:
    """Whether the row's review is kept aside, since the book has another."""
    lock_members(member)
    row = member.library_rows.filter(pk=pk, state=RowState.CHOSEN, chosen=book).first()
    if row is None:
        row = _lock_waiting_row(member, pk)
        row.chosen = book
        rows.shelve_row(row, book)
    return bool(row.review)


@atomic_write
def add_second_review(member: Member, pk: int) -> None:
    """To the end of the member's review of the book."""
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
    rows.keep_waiting(row, [])


@atomic_write
def discard_row(member: Member, pk: int) -> None:
    """A waiting row, or the review that a shelved one kept."""
    lock_members(member)
    member.library_rows.filter(pk=pk, state__in=WAITING).delete()
    member.library_rows.filter(SECOND_REVIEW, pk=pk).update(review="")


@atomic_write
def discard_all_rows(member: Member) -> None:
    """With the choices that were remembered, but not the reviews that were kept aside."""
    lock_members(member)
    member.library_rows.exclude(state=RowState.QUEUED).exclude(SECOND_REVIEW).delete()


def _lock_waiting_row(member: Member, pk: int) -> LibraryRow:
    lock_members(member)
    if not (row := member.library_rows.filter(pk=pk, state__in=WAITING).first()):
        raise Conflict(_("That row is no longer waiting."))
    return row
