"""The moderator's role."""

from django.db.models.signals import post_migrate

from accounts.roles import Role

MODERATE = "accounts.moderate"
MODERATORS = "Moderator"

MODERATOR = Role(MODERATORS, "accounts", [MODERATE])
post_migrate.connect(MODERATOR.set_up)

appoint_moderator = MODERATOR.appoint
dismiss_moderator = MODERATOR.dismiss
