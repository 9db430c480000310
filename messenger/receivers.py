"""What the messenger does on the signals of other apps."""

from collections.abc import Collection
from typing import Any

from django.http import HttpRequest

from accounts.models import ApiToken, Member
from accounts.moderation.models import Report
from core.db import after_commit
from core.text import digest
from messenger.clubs.services import replace_deactivated_moderators
from messenger.conversations.unread import recount_after_block
from messenger.moderation.services import notify_author, notify_reporter
from messenger.notices.models import Notice
from messenger.notices.services import (
    erase_notices,
)
from messenger.pubsub import publish_to_member
from messenger.subscriptions.services import move_subscribers
from shop.catalogue.models import Author
from social.graph.models import Block

# Live streams learn at once that their access may be over. Their regular check would find it too.


def end_streams_on_logout(request: HttpRequest, user: Member | None, **kwargs: Any) -> None:
    # The session is deleted only after this signal, so a check now would still find it valid.
    if user and (key := request.session.session_key):
        after_commit(publish_to_member, user.pk, "signed out", {"session": digest(key)})


def check_streams_on_sessions_ended(member: Member, **kwargs: Any) -> None:
    _check_streams(member.pk)


def check_streams_on_member_saved(
    instance: Member, created: bool, update_fields: Collection[str] | None, **kwargs: Any
) -> None:
    if not created and (update_fields is None or {"is_active", "password"} & set(update_fields)):
        _check_streams(instance.pk)


def check_streams_on_member_deleted(instance: Member, **kwargs: Any) -> None:
    _check_streams(instance.pk)


def check_streams_on_token_revoked(instance: ApiToken, **kwargs: Any) -> None:
    _check_streams(instance.member_id)


def _check_streams(member: int) -> None:
    after_commit(publish_to_member, member, "check", {})


# Notices


def on_report_decided(report: Report, **kwargs: Any) -> None:
    notify_reporter(report)


def on_report_upheld(report: Report, outcome: str, removed: str, **kwargs: Any) -> None:
    notify_author(report, outcome, removed)


def erase_notices_about_member(instance: Member, **kwargs: Any) -> None:
    erase_notices(Notice.objects.filter(about=instance))


# Conversations, clubs and subscriptions


def on_block_changed(instance: Block, **kwargs: Any) -> None:
    recount_after_block(instance)


def replace_moderator_on_deactivation(
    instance: Member, update_fields: Collection[str] | None, **kwargs: Any
) -> None:
    # After the commit, because a club must be locked before its members.
    if (update_fields is None or "is_active" in update_fields) and not instance.is_active:
        after_commit(replace_deactivated_moderators)


def on_authors_merging(kept: Author, others: Collection[int], **kwargs: Any) -> None:
    move_subscribers(kept, others)
