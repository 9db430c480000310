"""The moderator's role."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models.signals import post_migrate

from accounts.models import Member
from core.transactions import atomic_write

MODERATE = "accounts.moderate"
MODERATORS = "Moderator"


def _permission() -> Permission | None:
    return Permission.objects.filter(
        content_type__app_label="accounts", codename="moderate"
    ).first()


@atomic_write
def moderators() -> Group:
    """Made if it is missing. What the owner has since allowed or forbidden it stays so."""
    group, is_new = Group.objects.get_or_create(name=MODERATORS)
    if is_new and (permission := _permission()):
        group.permissions.add(permission)
    return group


@atomic_write
def appoint_moderator(member: Member) -> None:
    member.groups.add(moderators())
    member.is_staff = True
    member.save(update_fields=["is_staff"])


@atomic_write
def dismiss_moderator(member: Member) -> None:
    """Whoever has other work in the admin stays on the staff."""
    member.groups.remove(moderators())
    if not (member.is_superuser or member.groups.exists() or member.user_permissions.exists()):
        member.is_staff = False
        member.save(update_fields=["is_staff"])


def _set_up(app_config: AppConfig, **options: Any) -> None:
    if app_config.label != "accounts":
        return
    create_permissions(app_config, **options)  # Django's own receiver may come after this one.
    applied = options.get("apps")
    if applied and not all(label in applied.app_configs for label in ("auth", "accounts")):
        return  # Only some of the migrations have run.
    if _permission():
        moderators()


post_migrate.connect(_set_up)
