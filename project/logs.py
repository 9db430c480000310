"""The site's own log: text or JSON lines on standard error, each tied to its request or task."""

import json
import logging
import os
import re
import secrets
import socket
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import kombu.exceptions
import redis
from celery import current_task
from django.db import OperationalError
from django.http import HttpRequest, HttpResponseBase

FORMATS = ("text", "json")
LEVELS = ("debug", "info", "warning", "error")
# Names the process to itself. The launcher sets it.
PROCESS_NAME = "BOOKHALL_PROCESS"
REQUEST_ID_PATTERN = re.compile(r"[A-Za-z0-9_-]{8,64}")
REDIS_OUTAGE_ERRORS = (
    *(redis.ConnectionError, redis.TimeoutError, redis.OutOfMemoryError),
    kombu.exceptions.OperationalError,
)
MYSQL_OUTAGE_CODES = [(2002,), (2003,), (2006,), (2013,)]

request_id: ContextVar[str] = ContextVar("request_id", default="")


def configuration(form: str, level: str) -> dict[str, Any]:
    """Plain data, so that uvicorn can be handed it as a file."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": {"()": f"{__name__}.{form.title()}Formatter"}},
        "filters": {"brief": {"()": f"{__name__}.ShortenOutages"}},
        "handlers": {
            "console": {
                "class": "logging.StreamHandler",
                "formatter": "chosen",
                "filters": ["brief"],
            }
        },
        "root": {"handlers": ["console"], "level": level.upper()},
        # Django warns of every 404, and the access log has those.
        "loggers": {"django": {"handlers": [], "level": "ERROR"}},
    }


class ShortenOutages(logging.Filter):
    """A server that is away gets one line. A traceback is for a fault in the code."""

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
        # Celery wraps what a task raised, and beat what the broker did.
        error = getattr(error, "exc", error)
        if error and record.name == "celery.beat":
            error = error.__context__
        is_mysql = isinstance(error, OperationalError) and error.args[:1] in MYSQL_OUTAGE_CODES
        if is_mysql or isinstance(error, REDIS_OUTAGE_ERRORS):
            first_line = record.getMessage().partition("\n")[0]
            record.msg = first_line if str(error) in first_line else f"{first_line}: {error}"
            record.args = record.exc_info = None
        return True


class RequestIdMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        # Not reset: Django logs some failures later, and each request has a context of its own.
        request_id.set(given if REQUEST_ID_PATTERN.fullmatch(given) else secrets.token_hex(8))
        response = self.get_response(request)
        response["X-Request-ID"] = request_id.get()
        return response


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        cause = "".join(f" {name}={value}" for name, value in _context().items())
        # A line break in someone's text must not begin what looks like another entry.
        message = "\n    ".join(record.message.splitlines())
        return f"{self.formatTime(record)} {record.levelname} {record.name}{cause}: {message}"


class JsonFormatter(logging.Formatter):
    """Leaves out a record's extras, where Django puts the request and Celery the arguments."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "host": socket.gethostname(),
            "process": os.environ.get(PROCESS_NAME, "command"),
            "pid": record.process,
            **_context(),
        }
        if isinstance(record.exc_info, tuple) and record.exc_info[0]:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def _context() -> dict[str, str]:
    if current_task and current_task.request.id:
        return {"task": current_task.name, "task_id": current_task.request.id}
    return {"request_id": request_id.get()} if request_id.get() else {}
