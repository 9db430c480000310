from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from shop.imports.command import ImportCommand
from shop.imports.models import BookImport, Outcome
from shop.imports.services import begin_undo


class Command(ImportCommand):
    help = "Take an import of books back, except for what has been sold or edited since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", type=int, nargs="?", help="without it, they are listed")

    def handle(self, *, number: int | None, verbosity: int, **options: Any) -> None:
        undoable = BookImport.objects.exclude(steps=None).order_by("pk")
        if number is None:
            for each in undoable:
                self.say(f"{each.pk}: {each.name}, {each.uploaded_at:%Y-%m-%d %H:%M} UTC")
            self.say("Name one by its number." if undoable else "No import can be undone.")
            return
        if not (job := undoable.filter(pk=number).first()):
            raise CommandError(f"There is no import {number}, or it has been undone.")
        begin_undo(job)
        BookImport.run(job.pk)
        job.refresh_from_db()
        self.list_remarks(job, [Outcome.NOT_UNDONE], verbosity)
        self.check_ended(job)
        self.say(f"The import of {job.name} is undone.")
