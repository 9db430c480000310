"""Creates the moderators' group after each migration."""

from django.db.models.signals import post_migrate

from accounts.roles import MODERATOR

post_migrate.connect(MODERATOR.set_up)
