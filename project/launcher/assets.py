"""Collects static files into the home, under hashed names and compressed."""

from pathlib import Path

from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command

from core.text import digest
from project.home import Home

# Large files that the libraries ship and no page loads.
UNUSED = ["htmax-*", "htmx-4*", "*-4.js", "*-4.min.js", "redoc*"]


def collect_static(home: Home) -> None:
    """Does nothing, and quickly, when no source file has changed."""
    sources = sorted(
        Path(storage.path(name))
        for finder in get_finders()
        for name, storage in finder.list(UNUSED)
    )
    fingerprint = digest(str([(path, path.stat().st_mtime_ns) for path in sources]))
    stamp = home.static / ".sources"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        call_command(
            "collectstatic", interactive=False, clear=True, verbosity=0, ignore_patterns=UNUSED
        )
        stamp.write_text(fingerprint)
