"""Keeps a Celery worker alive through an outage of Redis."""

from typing import Any

from celery.worker.consumer import Consumer


class ReconnectingConsumer(Consumer):
    """Celery 5.7 crashes if it loses Redis while it holds a task.

    It discards the connection's settings, and then needs them to hand the task back or to
    acknowledge it. Here the task runs on, and its channel keeps the settings.
    """

    connection: Any

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        for channel in self.connection.transport.channels:
            channel.do_restore = False
            kept = channel._connparams()
            channel._connparams = lambda asynchronous=False, kept=kept: dict(kept)
        super().on_connection_error_after_connected(exc)
