"""Renames three models and several fields. No stored value changes."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

# By model name: the old one, the new one, and the new one as a permission's name shows it.
RENAMED = [("seat", "participant", "participant"), ("standing", "nonmember", "non member")]


def rename_permissions(apps: Any, schema_editor: Any) -> None:
    """Django renames a model's content type, but not its permissions."""
    for old, new, label in RENAMED:
        _rename(apps, old, new, label)


def restore_permissions(apps: Any, schema_editor: Any) -> None:
    for old, new, _label in RENAMED:
        _rename(apps, new, old, old)


def _rename(apps: Any, old: str, new: str, label: str) -> None:
    own = apps.get_model("auth", "Permission").objects.filter(content_type__app_label="messenger")
    for action in ("add", "change", "delete", "view"):
        own.filter(codename=f"{action}_{old}").update(
            codename=f"{action}_{new}", name=f"Can {action} {label}"
        )


def foreign_key(to: str, related_name: str) -> Any:
    return models.ForeignKey(
        on_delete=django.db.models.deletion.CASCADE, related_name=related_name, to=to
    )


class Migration(migrations.Migration):
    dependencies = [
        ("messenger", "0004_fill_departures_and_answers"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameModel("Seat", "Participant"),
        migrations.RenameModel("Standing", "NonMember"),
        migrations.RenameModel("Approach", "StrangerContact"),
        migrations.RenameField("participant", "own_unread", "skipped_count"),
        migrations.RenameField("conversation", "named_in", "title_seq"),
        migrations.RenameField("reminder", "settled_seq", "handled_seq"),
        migrations.RenameField("club", "founder", "started_by"),
        migrations.RenameField("club", "founded_at", "started_at"),
        migrations.RenameField("subscription", "already_out", "already_published"),
        migrations.RenameField("release", "gathered_at", "created_at"),
        migrations.RenameField("release", "is_told", "is_sent"),
        # Each new constraint is added first, so that the rows are never without one.
        migrations.AddConstraint(
            "participant",
            models.UniqueConstraint(fields=("conversation", "member"), name="one_participant_each"),
        ),
        migrations.RemoveConstraint("participant", "one_seat_each"),
        migrations.AddConstraint(
            "nonmember",
            models.UniqueConstraint(fields=("club", "member"), name="one_non_member_each"),
        ),
        migrations.RemoveConstraint("nonmember", "one_standing_each"),
        # The rest changes only related names and labels.
        migrations.AlterField(
            "participant", "conversation", foreign_key("messenger.conversation", "participants")
        ),
        migrations.AlterField(
            "participant", "member", foreign_key(settings.AUTH_USER_MODEL, "participations")
        ),
        migrations.AlterField("nonmember", "club", foreign_key("messenger.club", "non_members")),
        migrations.AlterField("nonmember", "member", foreign_key(settings.AUTH_USER_MODEL, "+")),
        migrations.AlterField(
            "strangercontact", "sender", foreign_key(settings.AUTH_USER_MODEL, "stranger_contacts")
        ),
        migrations.AlterField(
            "club",
            "started_by",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="started_clubs",
                to=settings.AUTH_USER_MODEL,
                verbose_name="started by",
            ),
        ),
        migrations.AlterField(
            "club",
            "started_at",
            models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
        ),
        migrations.AlterField(
            "preferences",
            "mails_unread",
            models.BooleanField(default=True, verbose_name="email me about unread messages"),
        ),
        migrations.AlterModelOptions("strangercontact", options={"default_permissions": ()}),
        migrations.RunPython(rename_permissions, restore_permissions),
    ]
