from typing import Any

from whitenoise.storage import CompressedManifestStaticFilesStorage


class HashedStorage(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    """Also hashes the names in our scripts' imports, so that none runs with an older module."""

    patterns: tuple[Any, ...]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Django's own switch covers every script, and takes a comment in htmx's for an import.
        _every_script, imports = self._js_module_import_aggregation_patterns
        self.patterns = (*self.patterns, ("js/*.js", imports))
        super().__init__(*args, **kwargs)
