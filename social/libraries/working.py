"""The worker's part. A batch commits with the note of how far it got, so any worker can go on."""

import logging
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts.models import Member
from accounts.services import lock_members
from core.batches import batched
from core.db import atomic_write
from social.libraries.matching import Match, Matcher
from social.libraries.models import WAITING, LibraryImport, LibraryRow, Stage, State
from social.libraries.settling import settle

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
    job.member.library_rows.filter(state=State.QUEUED).delete()
    return True


@atomic_write
def _take_batch(member: Member, pk: int, matcher: Matcher) -> bool:
    lock_members(member)
    if not (job := LibraryImport.objects.filter(pk=pk, stage=Stage.WORKING).first()):
        return False
    due = member.library_rows.filter(state__in=[State.QUEUED] if job.name else WAITING)
    rows = list(due.filter(pk__gt=job.reached_row).order_by("pk")[:ROWS_AT_ONCE])
    for row in rows:
        job.reached_row = row.pk
        outcome, remark = settle(row, _match(row, matcher))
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
        settle(row, matches[row.pk])


def _match(row: LibraryRow, matcher: Matcher) -> Match:
    return matcher.match(row.title, row.authors, row.isbns, row.sku)
