"""Background work is a pending SQL row. A task does it, and beat sweeps up what was missed."""

import logging
from threading import local
from typing import Any

from celery import Task
from celery.canvas import Signature
from kombu.exceptions import OperationalError

from core.db import after_commit
from core.redis.client import redis

logger = logging.getLogger(__name__)


def start_soon(task: "Task[Any, Any] | Signature[Any]", *args: object) -> None:
    """Asks a worker once the transaction has committed. Never fails or holds up the caller."""
    after_commit(_send, task, args)


class _Wanted(local):
    def __init__(self) -> None:
        self.tasks: set[str] = set()


_wanted = _Wanted()


def start_once(task: "Task[Any, Any]") -> None:
    """As `start_soon`, for a task that finds its own work: one start serves a whole transaction."""
    # Each call leaves a callback, since a savepoint's rollback may take an earlier one away.
    _wanted.tasks.add(task.name)
    after_commit(_send_if_wanted, task)


def _send_if_wanted(task: "Task[Any, Any]") -> None:
    if task.name in _wanted.tasks:
        _wanted.tasks.remove(task.name)
        _send(task, ())


def _send(task: "Task[Any, Any] | Signature[Any]", args: tuple[object, ...]) -> None:
    redis().ping()  # Gives up within a second, where Celery's own client would keep trying.
    try:
        task.apply_async(args, retry=False)
    except OperationalError as error:
        logger.warning("The broker missed %s: %s", task.name, error)
