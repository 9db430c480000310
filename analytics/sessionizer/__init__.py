"""Turns web server logs into visits and paths, without Django, Celery or Redis. See `pipeline`."""

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.pipeline import Result, sessionize

__all__ = ["Result", "SessionizerError", "sessionize"]
