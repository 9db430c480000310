"""Every change to a run. Each is conditional, so a task that comes twice changes nothing twice."""

import shutil
from itertools import pairwise

from django.db.models import F, QuerySet
from django.utils import timezone

from analytics.runs.models import Part, Run
from analytics.sessionizer.options import Options
from analytics.sessionizer.stages import Stage, count_parts
from core.transactions import atomic_write

# A part that kills its worker is delivered again and again; this is what ends it.
MAX_ATTEMPTS = 4

_NEXT_STAGE = dict(pairwise(Stage))


@atomic_write
def open_run(options: Options) -> Run:
    run = Run.objects.create(options=options.to_json(), stage=Stage.PREPARE)
    _add_parts(run, Stage.PREPARE)
    return run


def running() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING)


def unfinished(run: Run) -> QuerySet[Part]:
    return run.parts.filter(stage=run.stage, finished_at=None)


def begin_part(run: Run, number: int) -> bool:
    """Whether the part is still to be done."""
    part = unfinished(run).filter(number=number)
    if part.filter(attempts__lt=MAX_ATTEMPTS).update(attempts=F("attempts") + 1):
        note_life(run)
        return True
    fail_part(run, number, f"Part {number} of the {run.stage} stage kept losing its worker.")
    return False


def note_life(run: Run) -> None:
    running().filter(pk=run.pk).update(heard_at=timezone.now())


def finish_part(run: Run, number: int) -> None:
    if unfinished(run).filter(number=number).update(finished_at=timezone.now()):
        running().filter(pk=run.pk).update(heard_at=timezone.now(), resends=0)


def fail_part(run: Run, number: int, cause: str) -> None:
    """Fails the run, unless another delivery of the part has finished it meanwhile."""
    if unfinished(run).filter(number=number).exists():
        fail(run, cause)


def fail(run: Run, cause: str) -> None:
    _end(run, Run.Status.FAILED, cause)


def advance(run: Run) -> bool:
    """Leave a finished stage. True for the one caller who is to send the next stage's parts."""
    if unfinished(run).exists():
        return False
    if following := _NEXT_STAGE.get(Stage(run.stage)):
        return _enter(run, following)
    _end(run, Run.Status.DONE)
    return False


def claim_resend(run: Run) -> bool:
    """True for one of the watchdogs that saw the run in this state."""
    as_seen = running().filter(pk=run.pk, stage=run.stage, sent_at=run.sent_at)
    return bool(as_seen.update(sent_at=timezone.now(), resends=F("resends") + 1))


@atomic_write
def _enter(run: Run, stage: Stage) -> bool:
    as_seen = running().filter(pk=run.pk, stage=run.stage)
    if not as_seen.update(stage=stage, sent_at=timezone.now(), resends=0):
        return False
    _add_parts(run, stage)
    return True


def _add_parts(run: Run, stage: Stage) -> None:
    numbers = range(count_parts(run.workspace, stage))
    Part.objects.bulk_create([Part(run=run, stage=stage, number=n) for n in numbers], 1000)


def _end(run: Run, status: Run.Status, cause: str = "") -> None:
    if running().filter(pk=run.pk).update(status=status, cause=cause, ended_at=timezone.now()):
        shutil.rmtree(run.workspace.root, ignore_errors=True)
