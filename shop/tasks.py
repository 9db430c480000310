"""Celery looks here. Each feature declares its own tasks."""

# ruff: noqa: F401
import shop.catalogue.tasks
import shop.counter.tasks
import shop.orders.tasks
import shop.payments.tasks
import shop.search.tasks
