"""Celery looks here; each sub-package declares its own tasks."""

import shop.orders.tasks
import shop.payments.tasks  # noqa: F401
