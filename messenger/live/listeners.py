"""Tells streams at once that access may be over. Their regular check would find it too."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.signals import user_logged_out
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import ApiToken, Member
from accounts.signals import sessions_ended
from core.db import after_commit
from core.text import digest
from messenger.live import publishing

GIVE_ACCESS = {"is_active", "password"}


@receiver(user_logged_out)
def signed_out(request: HttpRequest, user: Member | None, **kwargs: Any) -> None:
    # The session is deleted only after this signal, so a check now would still find it.
    if user and (key := request.session.session_key):
        after_commit(publishing.to_member, user.pk, "signed out", {"session": digest(key)})


@receiver(sessions_ended)
def signed_out_from_afar(member: Member, **kwargs: Any) -> None:
    _ask_for_a_check(member.pk)


@receiver(post_save, sender=Member)
def member_saved(
    instance: Member, created: bool, update_fields: Collection[str] | None, **kwargs: Any
) -> None:
    if not created and (update_fields is None or GIVE_ACCESS.intersection(update_fields)):
        _ask_for_a_check(instance.pk)


@receiver(post_delete, sender=Member)
def member_deleted(instance: Member, **kwargs: Any) -> None:
    _ask_for_a_check(instance.pk)


@receiver(post_delete, sender=ApiToken)
def token_revoked(instance: ApiToken, **kwargs: Any) -> None:
    _ask_for_a_check(instance.member_id)


def _ask_for_a_check(member: int) -> None:
    after_commit(publishing.to_member, member, "check", {})
