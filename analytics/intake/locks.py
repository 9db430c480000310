from contextlib import AbstractContextManager

from django.conf import settings

from core.files import locked
from core.text import digest


def imports_locked(host: str) -> AbstractContextManager[bool]:
    """Held to change a site's imported files. It outlasts the site's own folder."""
    return locked(settings.ANALYTICS_FOLDER / "import-locks" / digest(host))
