"""Static files: collected into the home, compressed, and given hashed names."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

from core.text import digest
from project.home import Home


class HashedStorage(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    """Also hashes the names in our scripts' imports, so that none runs with an older module."""

    patterns: tuple[Any, ...]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Django's own switch covers every script, and takes a comment in htmx's for an import.
        _every_script, imports = self._js_module_import_aggregation_patterns
        self.patterns = (*self.patterns, ("js/*.js", imports))
        super().__init__(*args, **kwargs)
        self.url: Callable[..., str] = cache(self.url)  # Every page asks for the same few.


# Large files that the libraries ship and no page loads.
UNUSED_FILES = ["htmax-*", "htmx-4*", "*-4.js", "*-4.min.js", "redoc*"]


def collect_static(home: Home) -> None:
    """Does nothing, and quickly, when no source file has changed."""
    sources = sorted(
        Path(storage.path(name))
        for finder in get_finders()
        for name, storage in finder.list(UNUSED_FILES)
    )
    fingerprint = digest(str([(path, path.stat().st_mtime_ns) for path in sources]))
    stamp = home.static / ".sources"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        call_command(
            "collectstatic",
            interactive=False,
            clear=True,
            verbosity=0,
            ignore_patterns=UNUSED_FILES,
        )
        stamp.write_text(fingerprint)
