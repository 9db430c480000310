"""Making a report."""

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import allowance, members
from accounts.models import Member
from accounts.reports.kinds import Subject
from accounts.reports.models import MAX_NOTE, Outcome, Reason, Report
from core.db import atomic_write
from core.errors import Invalid
from core.text import encodable

REPORTS_A_DAY = 50


def made_by(reporter: Member) -> QuerySet[Report]:
    """Latest first."""
    return Report.objects.filter(reporter=reporter).defer("copy", "note").order_by("-pk")


def check_subject(reporter: Member, subject: Subject) -> None:
    if subject.author == reporter:
        raise Invalid(_("You cannot report yourself."))


@atomic_write
def file_report(reporter: Member, subject: Subject, reason: Reason, note: str = "") -> Report:
    """A new reason or note adds a report. A repeat gives the earlier one back."""
    check_subject(reporter, subject)
    if len(note) > MAX_NOTE:
        raise Invalid(_("A note holds at most %(limit)d characters.") % {"limit": MAX_NOTE})
    members.lock(reporter, subject.author or reporter)
    own = made_by(reporter)
    note = encodable(note)
    # Words that were removed and are there again are a new case.
    standing = own.filter(outcome__in=[Outcome.OPEN, Outcome.DISMISSED])
    for earlier in standing.filter(kind=subject.kind.name, thing=subject.thing, reason=reason):
        if note in ("", earlier.note):
            return earlier
    recent = own.filter(reported_at__gt=timezone.now() - allowance.DAY)
    allowance.check(
        list(recent.values_list("reported_at", flat=True)),
        wanted=1,
        limit=REPORTS_A_DAY,
        rule=_("You can make %(limit)d reports a day.") % {"limit": REPORTS_A_DAY},
    )
    return Report.objects.create(
        kind=subject.kind.name,
        thing=subject.thing,
        copy=subject.copy,
        place=subject.place,
        written_at=subject.written_at,
        author=subject.author,
        author_name=subject.author.username if subject.author else "",
        reporter=reporter,
        reason=reason,
        note=note,
    )
