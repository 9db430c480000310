"""Runs the log collector."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from analytics.logs import collector
from core.errors import Refusal


class Command(BaseCommand):
    help = "Move log lines from Redis to daily files. `up` does this by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--once", action="store_true", help="stop when no line is waiting")

    def handle(self, *, once: bool, **options: Any) -> None:
        if not once:
            collector.run()
            return
        try:
            self.stdout.write(f"Lines collected: {collector.drain():,}")
        except OSError as error:
            raise Refusal(
                f"The log cannot be written, so its lines stay in Redis: {error}"
            ) from error
