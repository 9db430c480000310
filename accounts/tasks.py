"""Celery looks for tasks here. This one is defined beside the queue that starts it."""

from accounts.mail import send_due_mail

__all__ = ["send_due_mail"]
