"""Runs the sessionizer, here or on the Celery workers."""

from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from analytics.sessionizer import cli, pipeline
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import OnProgress
from analytics.sessionizer.workspace import Summary
from analytics.visits import chord, ledger


class Command(BaseCommand):
    help = cli.DESCRIPTION

    def add_arguments(self, parser: CommandParser) -> None:
        cli.add_arguments(parser)

    def handle(self, *args: str, **arguments: Any) -> None:
        sessionize = _on_workers if arguments["celery"] else pipeline.run_locally
        try:
            self.stdout.write("\n".join(cli.run(arguments, sessionize)))
        except SessionizerError as error:
            raise CommandError(error) from error


def _on_workers(options: Options, on_progress: OnProgress) -> Summary:
    run = chord.start_run(options)
    try:
        return chord.wait_for_run(run, on_progress)
    except KeyboardInterrupt:
        ledger.fail(run, "Interrupted.")
        raise
