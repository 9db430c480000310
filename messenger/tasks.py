"""Celery looks here; each sub-package declares its own tasks."""

import messenger.notices.tasks  # noqa: F401
