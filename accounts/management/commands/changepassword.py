import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from accounts import sessions
from accounts.models import Member


class Command(changepassword.Command):
    help = "Change a member's password, and revoke their API tokens."

    def handle(self, *args: Any, **options: Any) -> str:
        said = super().handle(*args, **options)
        member = Member.objects.get(username=options["username"] or getpass.getuser())
        sessions.after_new_password(member)
        return f"{said}. Their API tokens are revoked."
