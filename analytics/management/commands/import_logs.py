import time
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.urls import reverse
from rich.console import Console
from rich.progress import Progress

from analytics.imports import cli, services
from analytics.imports.models import LogImport
from analytics.sessionizer import inputs, validators
from analytics.sessionizer.cli import argument_type
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import UNKNOWN_SITE, Options
from analytics.visits.services import start_build
from core.jobs import JobStatus


class Command(BaseCommand):
    help = "Bring in another site's access logs for the reports. Each line counts once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "logs",
            nargs="+",
            metavar="FILE",
            help="a file, folder or glob, or - for standard input",
        )
        cli.add_reading_arguments(parser, without_site="found in the logs")
        parser.add_argument(
            "--topology",
            type=argument_type(validators.path),
            metavar="DIR",
            help="a folder with the site's pages and links",
        )
        parser.add_argument(
            "--no-visits", action="store_true", help="leave finding the visits to the running site"
        )

    def handle(self, *args: str, **given: Any) -> None:
        options = Options(
            logs=tuple(given["logs"]), site=UNKNOWN_SITE, out="", log_format=given["log_format"]
        )
        try:
            with inputs.resolve_logs(options, self.stderr.write) as paths:
                job = services.create_local_import(
                    paths,
                    _tables(given["topology"]),
                    host=given["site"],
                    log_format=given["log_format"] or "",
                    trusted_proxies=given["trusted_proxies"],
                    keep_query=given["keep_query"],
                    exclude=given["exclude"],
                )
                self._run(job)
        except SessionizerError as error:
            raise CommandError(error) from error
        site = self._report(job).imported_site()
        if site and given["no_visits"]:
            start_build(site)
        elif site:
            from analytics.visits.builder import build_and_describe  # Loads Polars.

            self.stdout.write(build_and_describe(site))
        if site:
            self.stdout.write(f"Reports: {reverse('analytics:overview')}?site={site.host}")

    def _run(self, job: LogImport) -> None:
        terminal = Console(stderr=True)
        try:
            with Progress(
                console=terminal, transient=True, disable=not terminal.is_terminal
            ) as bar:
                task = bar.add_task("Reading lines")
                LogImport.run(
                    job.pk, on_percent=lambda n: bar.update(task, completed=n), starts_build=False
                )
                # The sweep may have given it to a worker first.
                working = LogImport.objects.filter(pk=job.pk, status=JobStatus.WORKING)
                while working.exclude(pk__in=LogImport.unclaimed()).exists():
                    time.sleep(1)
        except KeyboardInterrupt:
            if job.cancel():
                self.stderr.write("Cancelled. Nothing was imported.")
            else:
                for host in LogImport.objects.filter(pk=job.pk).values_list("host", flat=True):
                    with services.imports_locked(host):
                        services.finish_saving(host)
                self._report(job)
            raise

    def _report(self, job: LogImport) -> LogImport:
        ended = LogImport.objects.filter(pk=job.pk).first()  # Gone if its site was removed.
        if ended and ended.is_working:
            raise CommandError("The import was interrupted. The running site will finish it.")
        if ended is None or not ended.is_done:
            raise CommandError((ended and ended.error) or "The import was cancelled.")
        for notice in ended.notices:
            self.stderr.write(notice)
        report = [
            f"{ended.lines:>12,} lines of {ended.host}",
            f"{ended.new:>12,} new",
            f"{ended.seen:>12,} already seen",
            *cli.format_left_out(ended.filtered, ended.rejected),
        ]
        self.stdout.write("\n".join(report))
        return ended


def _tables(topology: str | None) -> list[Path]:
    if topology is None:
        return []
    from analytics.sessionizer.topology import find_table  # Loads Polars.

    return [find_table(Path(topology), name) for name in ("pages", "links")]
