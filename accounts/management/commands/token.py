from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from accounts import scopes, tokens
from accounts.models import Member
from accounts.services import create_member
from core.errors import Refusal


class Command(BaseCommand):
    help = "Print a new API token for a member."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--create", action="store_true", help="make the member, with no password, if absent"
        )
        parser.add_argument("--name", default="", help="what it is for")
        parser.add_argument(
            "--scope",
            action="append",
            choices=scopes.NAMES,
            metavar="SCOPE",
            help=f"{', '.join(scopes.NAMES)}; may be repeated (default: all)",
        )
        parser.add_argument("--days", type=int, help="how long it lasts (default: until revoked)")

    @transaction.atomic
    def handle(self, *, username: str, create: bool, **options: Any) -> None:
        member = Member.objects.filter(username=username).first()
        if member is None:
            if not create:
                raise CommandError(f"There is no member {username!r}. --create makes one.")
            member = create_member(username)
        if not member.is_active:
            raise CommandError(f"The account {username!r} is deactivated.")
        chosen = options["scope"] or [scopes.ALL]
        try:
            secret = tokens.issue_token(
                member, name=options["name"], scopes=chosen, days=options["days"]
            )
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        self.stdout.write(secret)
