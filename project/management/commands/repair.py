from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from project.tasks import repair_site
from shop.search.journal import invalidate_indexes


class Command(BaseCommand):
    help = "Compare every derived Redis key with SQL, and rebuild those that differ."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true", help="only compare; exit 1 on drift")

    def handle(self, *, check: bool, **options: Any) -> None:
        if not check:  # Not in the hourly repair, since searches wait for the new index.
            invalidate_indexes()
        findings = repair_site(check_only=check)
        verb = "differ" if check else "rebuilt"
        for finding in findings:
            counts = f"{finding.compared:7,} compared {len(finding.drifted):7,} {verb}"
            self.stdout.write(f"{finding.pattern:30} {counts}")
            for name in finding.drifted[:10]:
                self.stdout.write(f"  {name}")
        if check and any(finding.drifted for finding in findings):
            raise CommandError("Redis differs from SQL. `bookhall repair` rebuilds those keys.")
