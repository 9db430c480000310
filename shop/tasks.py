"""Celery looks here; each sub-package declares its own tasks."""

import shop.orders.tasks
import shop.search.tasks
import shop.stripe_checkout.tasks  # noqa: F401
