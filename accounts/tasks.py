"""Celery looks for tasks here."""

import accounts.mail  # noqa: F401
