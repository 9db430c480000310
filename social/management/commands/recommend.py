from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.models import Member
from core.db import after_commit
from core.files import replacing
from core.progress import track
from core.tables.writer import write_table
from social.graph import popularity
from social.recommendations import books, people, people_training, training

HEADER = ["member", "rank", "item", "reason"]


class Command(BaseCommand):
    help = "Bring the model up to date, and write every member's suggestions to a CSV file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=["books", "people"])
        parser.add_argument("--top", type=int, default=10, metavar="N", help="default: 10")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE")

    def handle(self, *, kind: str, top: int, out: Path, **options: Any) -> None:
        if not 1 <= top <= books.MAX_LIST:
            raise CommandError(f"--top must be from 1 to {books.MAX_LIST}.")
        members = list(Member.objects.filter(is_active=True).order_by("pk"))
        try:
            with replacing(out, mode=0o600) as file:  # Reasons name purchases and views.
                if kind == "books":
                    training.refresh_model()
                else:
                    after_commit(popularity.forget_popularity)
                    people_training.refresh_blend()
                write_table(file, "csv", HEADER, _rows(members, kind, top), byte_order_mark=False)
        except OSError as error:
            raise CommandError(f"Cannot write {out}: {error.strerror}.") from error
        if out.is_file():
            self.stdout.write(f"Members: {len(members):,}. Their lists are in {out}.")


def _rows(members: list[Member], kind: str, top: int) -> Iterator[list[str]]:
    for member in track(members, "Listing"):
        if kind == "books":
            items = [(one.book.sku, one.reason) for one in books.books_for(member, top)]
        else:
            items = [(one.member.username, one.reason) for one in people.people_for(member, top)]
        for rank, (item, reason) in enumerate(items, 1):
            yield [member.username, str(rank), item, reason]
