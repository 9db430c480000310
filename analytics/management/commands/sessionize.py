from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from analytics.runs import control, ledger
from analytics.sessionizer import alone, cli, console
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.stages import OnProgress
from analytics.sessionizer.summary import Summary


class Command(BaseCommand):
    help = cli.DESCRIPTION

    def add_arguments(self, parser: CommandParser) -> None:
        cli.add_arguments(parser)

    def handle(self, *args: str, **arguments: Any) -> None:
        options = cli.options_from(arguments)
        sessionize = _on_workers if arguments["celery"] else alone.sessionize
        try:
            with console.progress_bar() as on_progress:
                summary = sessionize(options, on_progress)
        except SessionizerError as error:
            raise CommandError(error) from error
        self.stdout.write(console.describe(summary, options.out))


def _on_workers(options: Options, on_progress: OnProgress) -> Summary:
    run = control.start(options)
    try:
        return control.wait(run, on_progress)
    except KeyboardInterrupt:
        ledger.fail(run, "Interrupted.")
        raise
