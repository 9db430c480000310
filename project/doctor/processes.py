"""Checks that the workers, beat and the collector are at work, on whichever machines they run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from celery import current_app
from django.conf import settings

from analytics.access_log import queue
from core.connection import redis
from project.doctor.signs import PULSE, describe_setup
from project.doctor.verdicts import Verdict, advice, fine, problem
from project.launcher.service import Service

ANSWER_SECONDS = 2
# A running collector keeps the list far shorter.
BACKLOG_LINES = 5 * queue.BATCH_LINES


def processes() -> Iterator[Verdict]:
    home = settings.HOME
    if home.has_private_redis and not Service(home, "web").is_running():
        yield advice("The site is not running, so its processes were not checked.", "`bookhall up`")
        return
    yield from _workers()
    if redis().exists(PULSE.name()):
        yield fine("Scheduled jobs are running.")
    else:
        yield problem(
            "No scheduled job has run lately, so unpaid orders stay open and reports stand still.",
            "Beat and a worker must both run: `bookhall up`, or `up --only beat` on one machine.",
        )
    if (waiting := redis().llen(queue.LINES.name())) > BACKLOG_LINES:
        yield problem(
            f"{waiting:,} access lines are waiting.",
            "The collector runs beside beat. Its log says what it is waiting for.",
        )


def _workers() -> Iterator[Verdict]:
    with tempfile.NamedTemporaryFile(dir=settings.HOME.shared, prefix="doctor-") as file:
        probe = Path(file.name).name
        here = describe_setup(None, probe)
        answers = current_app.control.broadcast(
            "describe_setup", arguments={"probe": probe}, reply=True, timeout=ANSWER_SECONDS
        )
    setups = {name: setup for answer in answers or [] for name, setup in answer.items()}
    served = {name for setup in setups.values() for name in setup.get("queues", [])}
    for name in here.pop("queues"):
        if name not in served:
            yield problem(
                f"No worker answers for the queue {name}.",
                "Start one: `bookhall up`, or `up --only worker`.",
            )
    for name, there in sorted(setups.items()):
        if different := [what for what in here if here[what] != there.get(what)]:
            yield problem(
                f"{name} differs from this machine in its {', '.join(different)}.",
                "Give every machine the same version, settings and BOOKHALL_SHARED folder.",
            )
        else:
            yield fine(f"{name} answers, and is set up as this machine is.")
