from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts import members, tokens
from accounts.models import Member


class Command(BaseCommand):
    help = "Print a new API token for a member."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--create", action="store_true", help="make the member, with no password, if absent"
        )

    def handle(self, *, username: str, create: bool, **options: Any) -> None:
        member = Member.objects.filter(username=username).first()
        if member is None:
            if not create:
                raise CommandError(f"There is no member {username!r}. --create makes one.")
            member = members.create_without_password(username)
        if not member.is_active:
            raise CommandError(f"The account {username!r} is deactivated.")
        self.stdout.write(tokens.issue(member))
