"""A throwaway site for a benchmark to fill and measure."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connections

from project.launcher.servers import private_servers


@contextmanager
def throwaway_site() -> Iterator[Path]:
    """An empty home on its own MariaDB and Redis, with Django set up; gives the home's path.

    Django is set up once in a process, so enter this once, and import models inside it.
    A `bookhall` command started inside it uses the same home.
    """
    for name in list(os.environ):
        if name.startswith("BOOKHALL_") or name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    with TemporaryDirectory(prefix="bookhall-benchmark-") as folder:
        home = Path(folder)
        (home / "use-mysql").touch()
        os.environ.update(
            BOOKHALL_HOME=folder,
            BOOKHALL_IGNORE_ENV_FILE="1",
            DJANGO_SETTINGS_MODULE="project.settings",
        )
        django.setup()
        with private_servers(settings.HOME):
            try:
                call_command("migrate", verbosity=0, skip_checks=True)
                call_command("collectstatic", interactive=False, verbosity=0)
                yield home
            finally:
                connections.close_all()
