"""The queue of reports, and deciding them."""

from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.reports.kinds import KINDS
from accounts.reports.models import Outcome, Report
from core.errors import Conflict, Forbidden, Invalid
from core.transactions import after_commit, atomic_write

# Sent after the commit, once for each report, with `report`.
report_decided = Signal()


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


@atomic_write
def decide(report: Report, outcome: str, *, by: Member) -> None:
    """Settles every open report of the same thing. Of two decisions at once, one is refused."""
    if outcome not in (Outcome.DISMISSED, Outcome.REMOVED, Outcome.DEACTIVATED):
        raise Invalid(_("Choose what to do with this report."))
    locked = Member.objects.select_for_update()
    author = locked.filter(pk=report.author_id).first() if report.author_id else None
    still_open = report.of_same_thing().filter(outcome=Outcome.OPEN)
    ids = list(still_open.select_for_update().values_list("pk", flat=True))
    if report.pk not in ids:
        raise Conflict(_("This report has already been decided."))
    if outcome == Outcome.DEACTIVATED:
        if author is None or not may_be_deactivated(author):
            raise Forbidden(_("Only a member who is not on the staff can be deactivated here."))
        author.is_active = False
        author.save(update_fields=["is_active"])  # A save, which open streams hear of.
    if outcome != Outcome.DISMISSED:
        KINDS[report.kind].remove(report.thing)
    settle(still_open.filter(pk__in=ids), outcome, by=by)


def settle(reports: QuerySet[Report], outcome: str, *, by: Member) -> None:
    """Records the outcome of those that are open, for a transaction that has carried it out."""
    ids = list(reports.filter(outcome=Outcome.OPEN).values_list("pk", flat=True))
    settled = Report.objects.filter(pk__in=ids)
    settled.update(outcome=outcome, decided_by=by.username, decided_at=timezone.now())
    for each in settled.select_related("reporter").defer("copy", "note"):
        after_commit(report_decided.send, Report, report=each)
