"""Celery looks here. Each feature declares its own tasks."""

# ruff: noqa: F401
import shop.orders.tasks
import shop.payments.tasks
import shop.search.tasks
