from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from analytics.imports import cli
from analytics.imports.shipping import Shipper, locked_positions
from analytics.sessionizer import validators
from analytics.sessionizer.cli import argument_type
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options


class Command(BaseCommand):
    help = "Send a server's access log to the collector at REDIS_URL. Each line is sent once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("log", type=argument_type(validators.path), metavar="FILE")
        cli.add_reading_arguments(parser, without_site="this site")
        parser.add_argument(
            "--follow", action="store_true", help="keep sending as the log grows and is rotated"
        )

    def handle(self, *args: str, **given: Any) -> None:
        if given["keep_query"] and not given["site"]:
            raise CommandError("--keep-query needs --site: this site's pages have their own paths.")
        # Only the folder is resolved: the log may be a link that moves to each new file.
        log = Path(given["log"]).parent.resolve() / Path(given["log"]).name
        options = Options(
            logs=(str(log),),
            site=given["site"],
            out="",
            log_format=given["log_format"],
            trusted_proxies=tuple(given["trusted_proxies"]),
            keep_query=tuple(given["keep_query"]),
            exclude=tuple(given["exclude"]),
        )
        with locked_positions(log, given["site"]) as positions:
            shipper = Shipper(options, positions, self.stderr.write, follow=given["follow"])
            try:
                shipper.run()
            except SessionizerError as error:
                raise CommandError(error) from error
            except OSError as error:
                raise CommandError(f"Cannot use {error.filename}: {error.strerror}.") from error
            except KeyboardInterrupt:
                self._report(shipper)
                raise
        self._report(shipper)

    def _report(self, shipper: Shipper) -> None:
        left_out = cli.format_left_out(shipper.counts.filtered, shipper.counts.rejected)
        self.stdout.write("\n".join([f"{shipper.sent:>12,} sent", *left_out]))
        if shipper.ends_within_a_line:
            self.stdout.write("The last line has no line break yet, and is sent once it has.")
