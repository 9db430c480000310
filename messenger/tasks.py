"""Celery looks here; each sub-package declares its own tasks."""

import messenger.notices.tasks
import messenger.serials.tasks  # noqa: F401
