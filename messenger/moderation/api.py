"""The API routes that file reports, and list one's own."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.moderation import kinds
from accounts.moderation.kinds import Subject
from accounts.moderation.models import Outcome, Reason, Report
from accounts.moderation.queries import reports_made_by
from accounts.queries import active_member
from core.api import Flag, Page, Window
from messenger.clubs.queries import get_club
from messenger.comments.queries import comment_for
from messenger.moderation import services, subjects
from messenger.schemas import Number
from social.reviews import complaints
from social.reviews.queries import visible_review

router = ScopedRouter("messages", tags=["safety"])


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


def _report(request: TokenRequest, subject: Subject, body: ReportIn) -> Status[Report]:
    report = services.submit_report(
        request.auth, subject, body.reason, note=body.note, block=body.block
    )
    return Status(201, report)


@router.post("/conversations/{int:pk}/messages/{int:seq}/report", response={201: ReportOut})
def report_message(request: TokenRequest, pk: Number, seq: Number, body: ReportIn) -> Status[Any]:
    """Moderators see this one message. Another reason or note adds a report."""
    return _report(request, subjects.message_subject(request.auth, pk, seq), body)


@router.post("/comments/{int:pk}/report", response={201: ReportOut})
def report_comment(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    return _report(request, subjects.comment_subject(comment_for(request.auth, pk)), body)


@router.post("/conversations/{int:pk}/report", response={201: ReportOut})
def report_group(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    """Reports a group's name."""
    return _report(request, subjects.group_subject(request.auth, pk), body)


@router.post("/people/{username}/report", response={201: ReportOut})
def report_member(request: TokenRequest, username: str, body: ReportIn) -> Status[Any]:
    """Reports a member's profile."""
    return _report(request, kinds.profile_subject(active_member(username)), body)


@router.post("/clubs/{int:pk}/report", response={201: ReportOut})
def report_club(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    """Reports a club's name and description."""
    return _report(request, subjects.club_subject(get_club(pk)), body)


@router.post("/reviews/{int:pk}/report", response={201: ReportOut})
def report_review(request: TokenRequest, pk: Number, body: ReportIn) -> Status[Any]:
    return _report(request, complaints.review_subject(visible_review(request.auth, pk)), body)


@router.get("/reports", response=Page[ReportOut])
def list_reports(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Your own, latest first."""
    return {"items": reports_made_by(request.auth)[window.rows]}
