from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from project.backups.backup import ENV_FILE
from project.backups.restore import restore
from project.management.runner import CommandWithMysqlOption


class Command(CommandWithMysqlOption):
    help = "Fill an empty home that is not running from an archive that `backup` wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        super().add_arguments(parser)
        parser.add_argument(
            "--no-migrate",
            action="store_true",
            help="leave the tables as they were, for the version that the archive is of",
        )

    def handle(self, *, file: Path, no_migrate: bool, **options: Any) -> None:
        home = settings.HOME
        manifest = restore(home, file, migrate=not no_migrate)
        self.stdout.write(f"Restored the site as it was at {manifest.made_at}, into {home.path}.")
        self.stdout.write(
            "Mail and refunds wait until you release them, in the admin or by `bookhall release`."
        )
        if (home.path / ENV_FILE).exists():
            self.stdout.write(f"Its .env is in {ENV_FILE} there. Copy what still holds to .env.")
        if home.secret_key() != settings.SECRET_KEY:
            self.stdout.write("BOOKHALL_SECRET_KEY is not that site's. Unset it to use the site's.")
