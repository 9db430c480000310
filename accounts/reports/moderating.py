"""The queue of reports, and deciding them."""

from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.reports.kinds import KINDS
from accounts.reports.models import Outcome, Report
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.text import digest

# Both are sent in the decision's transaction. This one with `report`, once for each reporter.
report_decided = Signal()
# With `report`, its `outcome`, and the words that were `removed`, if any were left to remove.
report_upheld = Signal()


def reports_for(moderator: Member) -> QuerySet[Report]:
    """Only an owner sees reports about themselves: a report names who made it."""
    reports = Report.objects.all()
    return reports if moderator.is_superuser else reports.exclude(author=moderator)


def waiting(reports: QuerySet[Report]) -> QuerySet[Report]:
    """The first open report of each thing, so that many about one do not bury the rest."""
    earlier = Report.objects.filter(
        kind=OuterRef("kind"), thing=OuterRef("thing"), outcome=Outcome.OPEN, pk__lt=OuterRef("pk")
    )
    return reports.filter(~Exists(earlier), outcome=Outcome.OPEN)


def may_be_deactivated(author: Member | None) -> bool:
    return author is not None and not (author.is_staff or author.is_superuser)


def present_copy(report: Report) -> str:
    """The thing as it is now. Empty if it is gone."""
    return KINDS[report.kind].read(report.thing)


@atomic_write
def decide(
    report: Report, outcome: str, *, by: Member, seen: str = "", upto: int | None = None
) -> None:
    """Settles every open report of the same thing. Of two different decisions, one is refused.

    `seen` is the digest of the words that the moderator was shown, if not the report's own.
    `upto` is the last report that they were shown: a later one is not dismissed with it.
    """
    if outcome not in (Outcome.DISMISSED, Outcome.REMOVED, Outcome.DEACTIVATED):
        raise Invalid(_("Choose what to do with this report."))
    locked = Member.objects.select_for_update()
    author = locked.filter(pk=report.author_id).first() if report.author_id else None
    still_open = report.of_same_thing().filter(outcome=Outcome.OPEN)
    ids = list(still_open.select_for_update().values_list("pk", flat=True))
    if report.pk not in ids:
        if Report.objects.filter(pk=report.pk, outcome=outcome).exists():
            return
        raise Conflict(_("This report has already been decided."))
    if outcome == Outcome.DISMISSED:
        shown = [pk for pk in ids if upto is None or pk <= max(upto, report.pk)]
        settle(still_open.filter(pk__in=shown), outcome, by=by)
        return
    words = present_copy(report)
    if words and digest(words) != (seen or digest(report.copy)):
        raise Conflict(_("This has been rewritten. Read what it says now, and decide again."))
    if outcome == Outcome.DEACTIVATED:
        if author is None or not may_be_deactivated(author):
            raise Forbidden(_("Only a member who is not on the staff can be deactivated here."))
        author.is_active = False
        author.save(update_fields=["is_active"])  # A save, which open streams and clubs hear of.
    KINDS[report.kind].remove(report.thing)
    settle(still_open.filter(pk__in=ids), outcome, by=by)
    removed = "" if present_copy(report) == words else words
    report_upheld.send(Report, report=report, outcome=outcome, removed=removed)


def settle(reports: QuerySet[Report], outcome: str, *, by: Member) -> None:
    """Records the outcome of those that are open, for a transaction that has carried it out."""
    ids = list(reports.filter(outcome=Outcome.OPEN).values_list("pk", flat=True))
    settled = Report.objects.filter(pk__in=ids)
    settled.update(outcome=outcome, decided_by=by.username, decided_at=timezone.now())
    rows = settled.select_related("reporter").defer("copy", "note").order_by("pk")
    for each in {(row.reporter_id, row.kind, row.thing): row for row in rows}.values():
        report_decided.send(Report, report=each)
