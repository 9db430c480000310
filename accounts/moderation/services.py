"""Filing complaints, and deciding them."""

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import daily_limits
from accounts.models import Member
from accounts.moderation.kinds import KINDS, Subject
from accounts.moderation.models import MAX_NOTE, Outcome, Reason, Report
from accounts.moderation.queries import current_text, may_be_deactivated, reports_made_by
from accounts.moderation.signals import report_decided, report_upheld
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.text import digest, encodable

REPORTS_A_DAY = 50


def check_subject(reporter: Member, subject: Subject) -> None:
    if subject.author == reporter:
        raise Invalid(_("You cannot report yourself."))


@atomic_write
def file_report(reporter: Member, subject: Subject, reason: Reason, note: str = "") -> Report:
    """A new reason or note adds a report. A repeat gives the earlier one back."""
    check_subject(reporter, subject)
    if len(note) > MAX_NOTE:
        raise Invalid(_("A note holds at most %(limit)d characters.") % {"limit": MAX_NOTE})
    lock_members(reporter, subject.author or reporter)
    own = reports_made_by(reporter)
    note = encodable(note)
    # Text that was removed and has been posted again is a new case.
    on_file = own.filter(outcome__in=[Outcome.OPEN, Outcome.DISMISSED])
    for earlier in on_file.filter(kind=subject.kind.name, thing=subject.thing, reason=reason):
        if note in ("", earlier.note):
            return earlier
    recent = own.filter(reported_at__gt=timezone.now() - daily_limits.DAY)
    daily_limits.check_daily_limit(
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


@atomic_write
def decide_report(
    report: Report, outcome: str, *, by: Member, seen: str = "", upto: int | None = None
) -> None:
    """Decides every open report of the same thing. Of two different decisions, one is refused.

    `seen` is the digest of the text that the moderator was shown, if not the report's own.
    `upto` is the last report that they were shown: a later one is not dismissed with it.
    """
    if outcome not in (Outcome.DISMISSED, Outcome.REMOVED, Outcome.DEACTIVATED):
        raise Invalid(_("Choose what to do with this complaint."))
    locked = Member.objects.select_for_update()
    author = locked.filter(pk=report.author_id).first() if report.author_id else None
    still_open = report.of_same_thing().filter(outcome=Outcome.OPEN)
    ids = list(still_open.select_for_update().values_list("pk", flat=True))
    if report.pk not in ids:
        if Report.objects.filter(pk=report.pk, outcome=outcome).exists():
            return
        raise Conflict(_("This complaint has already been decided."))
    if outcome == Outcome.DISMISSED:
        shown = [pk for pk in ids if upto is None or pk <= max(upto, report.pk)]
        close_reports(still_open.filter(pk__in=shown), outcome, by=by)
        return
    text = current_text(report)
    if text and digest(text) != (seen or digest(report.copy)):
        raise Conflict(_("This has been rewritten. Read what it says now, and decide again."))
    if outcome == Outcome.DEACTIVATED:
        if author is None or not may_be_deactivated(author):
            raise Forbidden(_("Only a member who is not on the staff can be deactivated here."))
        author.is_active = False
        author.save(update_fields=["is_active"])  # `save`, so that post_save's receivers run.
    KINDS[report.kind].remove(report.thing)
    close_reports(still_open.filter(pk__in=ids), outcome, by=by)
    removed = "" if current_text(report) == text else text
    report_upheld.send(Report, report=report, outcome=outcome, removed=removed)


def close_reports(reports: QuerySet[Report], outcome: str, *, by: Member) -> None:
    """Records the outcome of those that are open, for a transaction that has carried it out."""
    ids = list(reports.filter(outcome=Outcome.OPEN).values_list("pk", flat=True))
    closed = Report.objects.filter(pk__in=ids)
    closed.update(outcome=outcome, decided_by=by.username, decided_at=timezone.now())
    rows = closed.select_related("reporter").defer("copy", "note").order_by("pk")
    for each in {(row.reporter_id, row.kind, row.thing): row for row in rows}.values():
        report_decided.send(Report, report=each)
