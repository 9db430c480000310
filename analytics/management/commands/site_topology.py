"""Writes this site's topology from its catalogue."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import OUTPUT_FORMATS
from analytics.visits.topology import save_topology, site_pages
from core.progress import track


class Command(BaseCommand):
    help = "Write this site's word counts and links from its catalogue, for sessionize --topology."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="where the two tables go"
        )
        parser.add_argument("--format", choices=OUTPUT_FORMATS, default=OUTPUT_FORMATS[0])
        parser.add_argument("--merge", type=Path, metavar="DIR", help="add this crawl of the site")

    def handle(self, *, out: Path, format: str, merge: Path | None, **options: Any) -> None:
        pages = track(site_pages(), "Reading the catalogue")
        try:
            page_count, link_count = save_topology(pages, out, format, merge)
        except SessionizerError as error:
            raise CommandError(error) from error
        self.stdout.write(f"{page_count:,} pages and {link_count:,} links written to {out}.")
