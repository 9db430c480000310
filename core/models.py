"""Django looks for models here."""

import core.outbox
import core.stored_settings  # noqa: F401
