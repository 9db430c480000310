"""A role is a group of permissions whose members are on the staff."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models import QuerySet

from accounts import services
from accounts.models import Member
from core.db import atomic_write


@dataclass(frozen=True, eq=False)
class Role:
    name: str
    app: str
    permissions: Sequence[str]  # As `has_perm` takes them, all of that app.

    @atomic_write
    def group(self) -> Group:
        """Created if it is missing. The owner's later changes to its permissions are kept."""
        group, is_new = Group.objects.get_or_create(name=self.name)
        if is_new:
            group.permissions.set(self._permission_rows())
        return group

    def is_held_by(self, member: Member) -> bool:
        return member.groups.filter(name=self.name).exists()

    @atomic_write
    def appoint(self, member: Member) -> None:
        services.confirm_member(member)
        member.groups.add(self.group())
        member.is_staff = True
        member.save(update_fields=["is_staff"])

    @atomic_write
    def dismiss(self, member: Member) -> None:
        """Whoever has other work in the admin stays on the staff."""
        member.groups.remove(self.group())
        if not (member.is_superuser or member.groups.exists() or member.user_permissions.exists()):
            member.is_staff = False
            member.save(update_fields=["is_staff"])

    def set_up(self, app_config: AppConfig, **options: Any) -> None:
        """A receiver of `post_migrate`, so that a new site's admin offers the group."""
        if app_config.label != self.app:
            return
        create_permissions(app_config, **options)  # Django's own receiver may come after this one.
        applied = options.get("apps")
        if applied and not all(label in applied.app_configs for label in ("auth", self.app)):
            return  # Only some of the migrations have run.
        if self._permission_rows().exists():
            self.group()

    def _permission_rows(self) -> QuerySet[Permission]:
        codenames = [name.removeprefix(f"{self.app}.") for name in self.permissions]
        return Permission.objects.filter(content_type__app_label=self.app, codename__in=codenames)


MODERATE = "accounts.moderate"
MODERATOR = Role("Moderator", "accounts", [MODERATE])

appoint_moderator = MODERATOR.appoint
dismiss_moderator = MODERATOR.dismiss
