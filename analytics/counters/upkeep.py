"""Rolls up finished periods, and forgets detail that is past its time."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from analytics.counters import packing
from analytics.counters.models import MissedSearch, SavedBatch, Tally
from analytics.counters.spans import ROLLED_UP, Span, last_day
from core.db import atomic_write

# Longer than any copy of Redis that might be brought back with a saved batch still in it.
KEEP_TOKENS = timedelta(days=30)


def roll_up() -> None:
    """Every finished period that lacks its counts for each book or page, however long ago."""
    today = timezone.localdate()
    due = Tally.objects.filter(span__in=ROLLED_UP, each__isnull=True)
    for pk, span, day in due.values_list("pk", "span", "day"):
        if last_day(Span(span), day) < today:
            _roll_up(pk)


@atomic_write
def _roll_up(pk: int) -> None:
    # A flush takes this lock too, so late counts are either read here or undo the roll-up.
    tally = Tally.objects.select_for_update().get(pk=pk)
    period = (tally.day, last_day(Span(tally.span), tally.day))
    days = Tally.objects.filter(kind=tally.kind, span=Span.DAY, day__range=period)
    counts = packing.unpack(None)
    for month in days.dates("day", "month"):  # A year's days at once would fill the memory.
        packed = days.filter(day__month=month.month).values_list("each", flat=True)
        counts = packing.added([counts, *map(packing.unpack, packed)])
    tally.each = packing.pack(counts)
    tally.save(update_fields=["each"])


def expire() -> None:
    oldest = timezone.localdate() - timedelta(days=settings.RAW_DAYS)
    MissedSearch.objects.filter(day__lt=oldest).delete()
    Tally.objects.filter(span=Span.HOUR, day__lt=oldest, each__isnull=False).update(each=None)
    SavedBatch.objects.filter(saved_at__lt=timezone.now() - KEEP_TOKENS).delete()
