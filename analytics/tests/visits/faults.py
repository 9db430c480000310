"""Loaded into a worker with --include. Files in FAULTS_FOLDER tell its map parts what to do."""

import os
import signal
from pathlib import Path

from celery import shared_task
from celery.signals import worker_ready

from analytics.sessionizer import pipeline
from analytics.tests.visits.workers import until

FOLDER = Path(os.environ["FAULTS_FOLDER"])
_run_part = pipeline.run_part


def run_part(options, workspace, stage, number):
    _run_part(options, workspace, stage, number)
    if stage != pipeline.Stage.MAP:
        return
    if (FOLDER / f"raise-{number}").exists():
        raise RuntimeError("the disk is on fire")
    if (FOLDER / f"die-{number}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    # Its files are written, but the ledger does not know yet.
    if (hold := FOLDER / f"hold-{number}").exists():
        (FOLDER / f"held-{number}-{os.getpid()}").touch()
        until(lambda: not hold.exists())


pipeline.run_part = run_part


@shared_task(name="other_work", ignore_result=True)
def other_work():
    (FOLDER / f"held-other-{os.getpid()}").touch()
    until(lambda: not (FOLDER / "hold-other").exists())


@worker_ready.connect
def announce(**_):
    (FOLDER / "ready").touch()
