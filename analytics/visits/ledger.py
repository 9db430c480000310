"""Every change to a run. Each is conditional, so a task that comes twice changes nothing twice."""

from datetime import timedelta
from itertools import pairwise
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from analytics.sessionizer.pipeline import Stage, count_parts
from analytics.visits.models import Part, Run
from core.db import atomic_write

# Without a limit, a part that kills its worker would be delivered for ever.
MAX_ATTEMPTS = 4

_NEXT_STAGE = dict(pairwise(Stage))


class DatabaseNow(Now):
    """The one clock that every machine of a run shares."""

    def as_mysql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # Django's own asks for the server's local time, though it stores UTC.
        return self.as_sql(compiler, connection, template="UTC_TIMESTAMP(6)", **extra)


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


def stage_progress(run: Run) -> tuple[int, int]:
    """How many parts of the current stage are finished, and how many it has."""
    parts = run.parts.filter(stage=run.stage)
    return parts.exclude(finished_at=None).count(), parts.count()


def begin_part(run: Run, number: int) -> bool:
    """Counts an attempt. False if the part is done already, or has no attempt left."""
    part = unfinished(run).filter(number=number, attempts__lt=MAX_ATTEMPTS)
    if not part.update(attempts=F("attempts") + 1):
        return False
    record_heartbeat(run)
    return True


def record_heartbeat(run: Run) -> None:
    running().filter(pk=run.pk).update(heartbeat_at=DatabaseNow())


def finish_part(run: Run, number: int) -> None:
    if unfinished(run).filter(number=number).update(finished_at=DatabaseNow()):
        running().filter(pk=run.pk).update(heartbeat_at=DatabaseNow(), resends=0)


def fail_part(run: Run, number: int, error: str) -> None:
    """Fails the run, unless another delivery of the part has finished it meanwhile."""
    if unfinished(run).filter(number=number).exists():
        fail(run, error)


def fail(run: Run, error: str) -> None:
    _fail(running(), run, error)


def fail_stage(run: Run, error: str) -> None:
    """Fails the run, unless it has left the stage in which the caller saw it."""
    _fail(running().filter(stage=run.stage), run, error)


def fail_to_collect(run: Run, error: str) -> None:
    _fail(Run.objects.filter(status=Run.Status.DONE), run, error)


def advance(run: Run) -> bool:
    """Leaves a finished stage. It is true for the one caller that must send the next stage."""
    if unfinished(run).exists():
        return False
    if following := _NEXT_STAGE.get(Stage(run.stage)):
        return _enter_stage(run, following)
    running().filter(pk=run.pk).update(status=Run.Status.DONE, ended_at=DatabaseNow())
    return False


def claim_resend(run: Run, *, counted: bool) -> bool:
    """True for one of the watchdogs that saw the run in this state."""
    # Not by equality: SQLite compares times as text, and its clock writes fewer digits than Django.
    not_since = run.sent_at + timedelta(microseconds=1)
    as_seen = running().filter(pk=run.pk, stage=run.stage, sent_at__lt=not_since)
    return bool(as_seen.update(sent_at=DatabaseNow(), resends=F("resends") + int(counted)))


@atomic_write
def _enter_stage(run: Run, stage: Stage) -> bool:
    as_seen = running().filter(pk=run.pk, stage=run.stage)
    if not as_seen.update(stage=stage, sent_at=DatabaseNow(), resends=0):
        return False
    _add_parts(run, stage)
    return True


def _add_parts(run: Run, stage: Stage) -> None:
    numbers = range(count_parts(run.folder.workspace, stage))
    Part.objects.bulk_create([Part(run=run, stage=stage, number=n) for n in numbers], 1000)


def _fail(among: QuerySet[Run], run: Run, error: str) -> None:
    storable = error.encode(errors="backslashreplace").decode()
    failed = {"status": Run.Status.FAILED, "error": storable, "ended_at": DatabaseNow()}
    if among.filter(pk=run.pk).update(**failed):
        run.folder.remove()
