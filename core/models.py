"""Django looks for models here."""

import core.outbox  # noqa: F401
