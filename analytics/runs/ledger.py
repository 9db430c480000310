"""Every change to a run. Each is conditional, so a task that comes twice changes nothing twice."""

from datetime import timedelta
from itertools import pairwise

from django.db.models import F, QuerySet

from analytics.runs.clock import DatabaseNow
from analytics.runs.models import Part, Run
from analytics.sessionizer.pipeline import Stage, count_parts
from core.db import atomic_write

# A part that kills its worker is delivered again and again; this is what ends it.
MAX_ATTEMPTS = 4

_NEXT_STAGE = dict(pairwise(Stage))


@atomic_write
def open_run(run: Run) -> None:
    run.sent_at = DatabaseNow()
    run.save(force_insert=True)
    _add_parts(run, Stage(run.stage))


def running() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING)


def unfinished(run: Run) -> QuerySet[Part]:
    return run.parts.filter(stage=run.stage, finished_at=None)


def exhausted(run: Run) -> QuerySet[Part]:
    """Parts that will not be begun again. Their last attempt may still be at work."""
    return unfinished(run).filter(attempts__gte=MAX_ATTEMPTS)


def begin_part(run: Run, number: int) -> bool:
    """Whether the part is still to be done, and has an attempt left."""
    part = unfinished(run).filter(number=number, attempts__lt=MAX_ATTEMPTS)
    if not part.update(attempts=F("attempts") + 1):
        return False
    note_life(run)
    return True


def note_life(run: Run) -> None:
    running().filter(pk=run.pk).update(heard_at=DatabaseNow())


def finish_part(run: Run, number: int) -> None:
    if unfinished(run).filter(number=number).update(finished_at=DatabaseNow()):
        running().filter(pk=run.pk).update(heard_at=DatabaseNow(), resends=0)


def fail_part(run: Run, number: int, cause: str) -> None:
    """Fails the run, unless another delivery of the part has finished it meanwhile."""
    if unfinished(run).filter(number=number).exists():
        fail(run, cause)


def fail(run: Run, cause: str) -> None:
    _fail(running(), run, cause)


def fail_stage(run: Run, cause: str) -> None:
    """Fails the run, unless it has left the stage in which the caller saw it."""
    _fail(running().filter(stage=run.stage), run, cause)


def fail_to_collect(run: Run, cause: str) -> None:
    _fail(Run.objects.filter(status=Run.Status.DONE), run, cause)


def advance(run: Run) -> bool:
    """Leave a finished stage. True for the one caller who is to send the next stage's parts."""
    if unfinished(run).exists():
        return False
    if following := _NEXT_STAGE.get(Stage(run.stage)):
        return _enter(run, following)
    running().filter(pk=run.pk).update(status=Run.Status.DONE, ended_at=DatabaseNow())
    return False


def claim_resend(run: Run, *, counted: bool) -> bool:
    """True for one of the watchdogs that saw the run in this state."""
    # Not by equality: SQLite compares times as text, and its clock writes fewer digits than Django.
    not_since = run.sent_at + timedelta(microseconds=1)
    as_seen = running().filter(pk=run.pk, stage=run.stage, sent_at__lt=not_since)
    return bool(as_seen.update(sent_at=DatabaseNow(), resends=F("resends") + int(counted)))


@atomic_write
def _enter(run: Run, stage: Stage) -> bool:
    as_seen = running().filter(pk=run.pk, stage=run.stage)
    if not as_seen.update(stage=stage, sent_at=DatabaseNow(), resends=0):
        return False
    _add_parts(run, stage)
    return True


def _add_parts(run: Run, stage: Stage) -> None:
    numbers = range(count_parts(run.folder.workspace, stage))
    Part.objects.bulk_create([Part(run=run, stage=stage, number=n) for n in numbers], 1000)


def _fail(among: QuerySet[Run], run: Run, cause: str) -> None:
    storable = cause.encode(errors="backslashreplace").decode()
    failed = {"status": Run.Status.FAILED, "cause": storable, "ended_at": DatabaseNow()}
    if among.filter(pk=run.pk).update(**failed):
        run.folder.remove()
