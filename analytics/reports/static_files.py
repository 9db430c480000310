"""Serves Plotly's script as a static file."""

from collections.abc import Iterable
from importlib.metadata import distribution
from typing import Any

from django.contrib.staticfiles.finders import FileSystemFinder
from django.core.files.storage import FileSystemStorage

PREFIX, SCRIPT = "plotly", "plotly.min.js"


class PlotlyFinder(FileSystemFinder):
    """Finds `plotly/plotly.min.js` in the installed package, without importing it."""

    def __init__(self) -> None:
        folder = str(distribution("plotly").locate_file("plotly/package_data"))
        storage: Any = FileSystemStorage(folder)
        storage.prefix = PREFIX
        self.locations = [(PREFIX, folder)]
        self.storages = {folder: storage}

    def list(self, ignore_patterns: Iterable[str] | None) -> Iterable[Any]:
        """Lists only the script. The package's other files are large, and are for notebooks."""
        return [(SCRIPT, storage) for storage in self.storages.values()]
