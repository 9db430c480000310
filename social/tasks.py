"""Celery looks here. Each feature declares its own tasks."""

# ruff: noqa: F401
import social.imports.tasks
import social.recommendations.tasks
