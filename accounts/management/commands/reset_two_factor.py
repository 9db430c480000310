from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.models import Member
from accounts.two_factor import services
from core.errors import Refusal


class Command(BaseCommand):
    help = "Turn off two-factor sign-in for a member who has lost their phone and their codes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> None:
        member = Member.objects.filter(username=username).first()
        if member is None:
            raise CommandError(f"There is no member {username!r}.")
        try:
            services.reset_two_factor(member)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        self.stdout.write(f"{member.username} can sign in with their password alone.")
