from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.moderation import kinds
from accounts.moderation.kinds import Subject
from accounts.moderation.models import Outcome, Reason, Report
from accounts.moderation.queries import reports_made_by
from accounts.queries import active_member
from core.api import Flag, Window
from messenger.api import Number
from messenger.clubs import directory
from messenger.clubs import reporting as club_reporting
from messenger.models import Preferences
from messenger.safety import reach, reporting
from social.reviews import listing
from social.reviews import reporting as review_reporting

router = ScopedRouter("messages", tags=["safety"])


class PreferencesIn(Schema):
    accepts: Preferences.Accepts | None = None
    mails_unread: Flag | None = None


class PreferencesOut(Schema):
    accepts: Preferences.Accepts
    mails_unread: bool


class ReportIn(Schema):
    reason: Reason
    note: str = ""
    block: Flag = Field(False, description="Block its author too.")


class ReportOut(Schema):
    id: int
    kind: str
    reason: Reason
    reported_at: datetime
    about: str = Field(description="Its author's username.")
    state: str = Field(description="open, dismissed or removed.")

    @staticmethod
    def resolve_about(report: Report) -> str:
        return report.author_name

    @staticmethod
    def resolve_state(report: Report) -> str:
        return Outcome.REMOVED if report.outcome == Outcome.DEACTIVATED else report.outcome


class ReportList(Schema):
    items: list[ReportOut]


@router.get("/me/preferences", response=PreferencesOut)
def get_preferences(request: TokenRequest) -> Preferences:
    return Preferences.of(request.auth)


@router.patch("/me/preferences", response=PreferencesOut)
def change_preferences(request: TokenRequest, body: PreferencesIn) -> Preferences:
    """Who may write to you, and whether what stays unread is mailed."""
    return reach.set_preferences(request.auth, accepts=body.accepts, mails_unread=body.mails_unread)


def _report(request: TokenRequest, subject: Subject, body: ReportIn) -> Status[Report]:
    filed = reporting.report(request.auth, subject, body.reason, note=body.note, block=body.block)
    return Status(201, filed)


@router.post("/conversations/{int:pk}/messages/{int:seq}/report", response={201: ReportOut})
def report_message(request: TokenRequest, pk: Number, seq: Number, body: ReportIn) -> Status[Any]:
    """Moderators see this one message. Another reason or note adds a report."""
    return _report(request, reporting.message_subject(request.auth, pk, seq), body)


@router.post("/conversations/{int:pk}/report", response={201: ReportOut})
def report_group(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    """Reports a group's name."""
    return _report(request, reporting.group_subject(request.auth, pk), body)


@router.post("/people/{username}/report", response={201: ReportOut})
def report_member(request: TokenRequest, username: str, body: ReportIn) -> Status[Any]:
    """Reports a member's profile."""
    return _report(request, kinds.profile_subject(active_member(username)), body)


@router.post("/clubs/{int:pk}/report", response={201: ReportOut})
def report_club(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    """Reports a club's name and description."""
    return _report(request, club_reporting.subject(directory.get(pk)), body)


@router.post("/reviews/{int:pk}/report", response={201: ReportOut})
def report_review(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    return _report(request, review_reporting.subject(listing.review_for(request.auth, pk)), body)


@router.get("/reports", response=ReportList)
def list_reports(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Your own, latest first."""
    return {"items": reports_made_by(request.auth)[window.rows]}
