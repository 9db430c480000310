"""What beat and the workers tell `doctor` about themselves."""

from datetime import timedelta
from importlib import metadata
from pathlib import Path
from typing import Any

from celery import current_app, shared_task
from celery.signals import beat_init
from celery.worker.control import inspect_command
from django.conf import settings
from django.utils.crypto import salted_hmac

from core.connection import redis
from core.keys import Expiring

PULSE = Expiring("project:pulse", ttl=timedelta(minutes=5))


@shared_task(ignore_result=True)
def note_pulse() -> None:
    redis().set(PULSE.name(), 1, ex=PULSE.seconds)


@beat_init.connect
def first_pulse(**_signal: object) -> None:
    """Or a site would look dead for its first minute."""
    note_pulse.apply_async()


@inspect_command(args=[("probe", str)])
def describe_setup(state: object, probe: str) -> dict[str, Any]:
    """`probe` names a file that the asker has just put in the shared folder."""
    return {
        "queues": list(current_app.amqp.queues.consume_from),
        "version": metadata.version("bookhall"),
        "shared folder": (settings.HOME.shared / Path(probe).name).exists(),
        "secret key": salted_hmac(__name__, probe, algorithm="sha256").hexdigest(),
        "address": settings.SITE_URL,
        "time zone": settings.TIME_ZONE,
        "inbox cap": settings.INBOX_CAP,
    }
