"""Sends what is new in a log and its rotated copies. Whatever imports this loads Polars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl
from django.conf import settings

from analytics.intake import sifting
from analytics.intake.normalising import Normaliser
from analytics.intake.shipping import generations
from analytics.intake.shipping.generations import Generation
from analytics.intake.shipping.positions import Position, Positions
from analytics.intake.shipping.sending import Sender
from analytics.logs.files import OWN_HOST, own_host
from analytics.logs.middleware import BACKGROUND_PATHS
from analytics.sessionizer import sampler
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry, w3c
from analytics.sessionizer.formats.registry import detect_format
from analytics.sessionizer.options import UNKNOWN_SITE, Options
from core.errors import Refusal
from core.files import locked
from core.text import digest

BATCH_LINES = 5000


@contextmanager
def positions_of(log: Path, host: str) -> Iterator[Positions]:
    name = digest(f"{host} {generations.family_of(log)}")
    folder = settings.ANALYTICS_FOLDER / "shipped"
    with locked(folder / f"{name}.lock", wait=False) as is_held:
        if not is_held:
            raise Refusal(f"Another ship_logs is already sending {log}.")
        yield Positions(folder / f"{name}.json")


class Shipper:
    """`options.logs` is the one log, and `options.site` is OWN_HOST for this site."""

    def __init__(
        self, options: Options, positions: Positions, sender: Sender, tell: Callable[[str], None]
    ) -> None:
        self._options, self._positions, self._sender, self._tell = options, positions, sender, tell
        self._log = Path(options.logs[0])
        self._is_own = options.site == OWN_HOST
        if self._is_own:
            self._options = replace(
                options, site=own_host(), exclude=(*BACKGROUND_PATHS, *options.exclude)
            )
        self._normaliser = Normaliser(self._options, own=self._is_own)
        self._seeks_name = self._is_own and not settings.SITE_URL
        self._read_as: dict[Path, tuple[int, int, int]] = {}
        self.account = sifting.Account()
        self.ends_within_a_line = False

    def catch_up(self, *, is_following: bool = False) -> None:
        if self._positions.is_first_run:
            self._pass_over_old_copies()
        for file in [*generations.rotated_copies(self._log), self._log]:
            try:
                self._ship_if_changed(file)
            except (SessionizerError, OSError) as error:
                if file == self._log and not is_following:
                    raise
                if file.exists():  # Else it is being rotated.
                    self._tell(f"{error} It is read again when it changes.")

    def _pass_over_old_copies(self) -> None:
        passed = []
        for file in generations.rotated_copies(self._log):
            with suppress(SessionizerError, OSError), generations.opened(file) as copy:
                if copy.head:
                    passed.append(Position(is_passed_over=True))
                    passed[-1].mark(copy.head)
        self._positions.save(*passed)
        self._positions.is_first_run = False

    def _ship_if_changed(self, file: Path) -> None:
        status = file.stat()
        state = (status.st_ino, status.st_size, status.st_mtime_ns)
        if self._read_as.get(file) != state:
            self._read_as[file] = state
            with generations.opened(file) as generation:
                position = self._positions.find(generation.head)
                if file == self._log or not position.is_passed_over:
                    self._ship(generation, position)
                self.ends_within_a_line = generation.ends_within_a_line

    def _ship(self, generation: Generation, position: Position) -> None:
        lines, log = generation.lines_after(position), None
        while batch := list(islice(lines, BATCH_LINES)):
            if log is None:
                if (log := detect_format(generation.source, self._options)) is None:
                    return  # It was emptied meanwhile.
                self._learn_own_name(generation)
            self._ship_batch(batch, log.log_format, generation, position)

    def _learn_own_name(self, generation: Generation) -> None:
        """Without BOOKHALL_URL, only the log can tell which referrers are this site's pages."""
        if self._seeks_name:
            with suppress(SessionizerError):
                name, _ = sampler.find_site(replace(self._options, logs=(generation.source.path,)))
                if name != UNKNOWN_SITE:
                    self._options, self._seeks_name = replace(self._options, site=name), False
                    self._normaliser = Normaliser(self._options, own=True)

    def _ship_batch(
        self, batch: list[tuple[bytes, int]], kind: str, generation: Generation, position: Position
    ) -> None:
        before, texts = position.lines, [text for text, _ in batch]
        lines = pl.concat(registry.line_batches(b"".join(texts), before + 1))
        records = registry.read_records(
            lines, registry.make_parser(kind, self._options, position.directive)
        )
        views = sifting.page_views(records, self._options, self.account, generation.source.path)

        def reach(line: int) -> None:
            passed = slice(position.lines - before, line - before)
            directives = w3c.directives_in(b"".join(texts[passed]))
            position.directive = [position.directive, *directives][-1]
            position.offset += sum(length for _, length in batch[passed])
            position.lines, position.is_passed_over = line, False
            position.mark(generation.head[: position.offset])
            self._positions.save(position)

        if views.height:
            finished = self._normaliser.lines(views)["text"].to_list()
            # Saved first, so that a run after a kill sends under the same name.
            position.mark(generation.head[: position.offset + sum(length for _, length in batch)])
            self._positions.save(position)
            self._sender.send(finished, position, lambda sent: reach(views["line"][sent - 1]))
        reach(before + len(batch))
