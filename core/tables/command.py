"""What the commands that import a table have in common."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from core.errors import Invalid
from core.progress import progress_bar
from core.tables.reader import Columns, Table


class TableCommand(BaseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--encoding", help="such as cp949, if the detected one is wrong")
        parser.add_argument("--sheet", help="by default, the one with the most known columns")

    def open(self, file: Path, columns: Columns, needed: Iterable[str], options: Any) -> Table:
        table = Table(file, columns, encoding=options["encoding"], sheet=options["sheet"])
        for column in needed:
            if column not in table.headings:
                raise Invalid(f"{table.name} has no column called {column}.")
        return table

    @contextmanager
    def reading(self, table: Table) -> Iterator[Callable[[int], None]]:
        """Says what was guessed, and gives a function that moves the progress bar to a line."""
        self.describe(table)
        with self.progress(table.line_count) as reached_line:
            yield reached_line

    def describe(self, table: Table) -> None:
        if others := ", ".join(name for name in table.sheets if name != table.sheet):
            self.say(f"Reading the sheet {table.sheet}. --sheet reads another: {others}")
        if table.guessed_encoding:
            self.say(
                f"The file is not UTF-8, and is read as {table.guessed_encoding}. "
                "If that garbles it, name its encoding with --encoding."
            )
        if table.ignored:
            self.say(f"Columns not used: {', '.join(table.ignored)}")

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[int], None]]:
        with progress_bar() as progress:
            bar = progress.add_task("Importing", total=total)
            yield lambda line: progress.update(bar, completed=line)

    def skip(self, line: int, reason: str) -> None:
        self.say(f"Line {line} skipped: {reason}")

    def say(self, text: str) -> None:
        """A cell's control characters must not drive the terminal."""
        self.stdout.write("".join(each if each.isprintable() else " " for each in text))
