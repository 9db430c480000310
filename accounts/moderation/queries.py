"""Reading complaints: a member's own, and the moderators' queue."""

from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import Member
from accounts.moderation.kinds import KINDS
from accounts.moderation.models import Outcome, Report


def reports_made_by(reporter: Member) -> QuerySet[Report]:
    """Latest first."""
    return Report.objects.filter(reporter=reporter).defer("copy", "note").order_by("-pk")


def reports_for(moderator: Member) -> QuerySet[Report]:
    """Only an owner sees reports about themselves: a report names who made it."""
    reports = Report.objects.all()
    return reports if moderator.is_superuser else reports.exclude(author=moderator)


def waiting_reports(reports: QuerySet[Report]) -> QuerySet[Report]:
    """The first open report of each thing, so that many about one do not bury the rest."""
    earlier = Report.objects.filter(
        kind=OuterRef("kind"), thing=OuterRef("thing"), outcome=Outcome.OPEN, pk__lt=OuterRef("pk")
    )
    return reports.filter(~Exists(earlier), outcome=Outcome.OPEN)


def may_be_deactivated(author: Member | None) -> bool:
    return author is not None and not (author.is_staff or author.is_superuser)


def current_text(report: Report) -> str:
    """The thing as it is now. Empty if it is gone."""
    return KINDS[report.kind].read(report.thing)
