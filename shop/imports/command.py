"""What `import_books` and `undo_import` have in common."""

from collections.abc import Collection

from django.core.management.base import CommandError

from core.jobs import JobStatus
from core.tables.command import TableCommand
from shop.imports.models import BookImport, Outcome
from shop.imports.remarks import groups_of

LINES_SHOWN = 10
WORDS = {
    Outcome.CHANGED: " changes",
    Outcome.SKIPPED: " skipped:",
    Outcome.CELL_LEFT_OUT: " taken without one cell:",
}


class ImportCommand(TableCommand):
    def list_remarks(self, job: BookImport, outcomes: Collection[Outcome], verbosity: int) -> None:
        for group in groups_of(job):
            if group.outcome not in outcomes:
                continue
            if group.outcome == Outcome.CHANGED:
                self.say(f"{group.kind} ({group.size:,}):")
            shown = group.size if verbosity > 1 else LINES_SHOWN
            for remark in group.remarks[:shown].iterator():
                self.say(f"{job.line_word} {remark.line}{WORDS.get(group.outcome, ':')} {remark}")
            if group.size > shown:
                self.say(f"{group.size - shown:,} more are like these. -v 2 lists them all.")

    def check_ended(self, job: BookImport) -> None:
        if job.status != JobStatus.DONE:
            raise CommandError(job.error or f"It has not finished: {job.status_text}.")
