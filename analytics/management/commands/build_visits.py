"""Builds every site's visits in this process."""

from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from analytics.visits.builder import build_and_describe
from analytics.visits.services import all_sites


class Command(BaseCommand):
    help = "Bring every site's visits up to date with its logs now, without a worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--all", action="store_true", help="also rebuild days whose logs have not changed"
        )

    def handle(self, **options: Any) -> None:
        for site in all_sites():
            if options["all"]:
                site.sources.update(digest="")
            self.stdout.write(build_and_describe(site))
