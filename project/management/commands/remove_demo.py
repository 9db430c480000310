from typing import Any

from django.core.management.base import BaseCommand

from project.demo.services import remove_demo


class Command(BaseCommand):
    help = "Remove the demo's books, members, follows, conversations and views, for good."

    def handle(self, **options: Any) -> None:
        removal = remove_demo()
        self.stdout.write(
            f"Removed the demo: {removal.books} books and {removal.members} fictional members."
        )
        if removal.kept_skus:
            kept = ", ".join(removal.kept_skus)
            self.stdout.write(f"Kept, as they were edited, imported or sold as e-books: {kept}")
