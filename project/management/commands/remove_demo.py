from typing import Any

from django.core.management.base import BaseCommand

from project.demo.removal import remove_demo


class Command(BaseCommand):
    help = "Remove the demo's books, members, follows, conversations and views, for good."

    def handle(self, **options: Any) -> None:
        books, members = remove_demo()
        self.stdout.write(f"Removed the demo: {books} books and {members} fictional members.")
