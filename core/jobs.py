"""Background work: the `Job` base model, its one task and sweep, and sending tasks after a commit.

A job is a SQL row, so it outlives a lost message and a killed worker. See docs/internals/jobs.md.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread, local
from typing import Any, ClassVar, Self

from celery import Task, shared_task
from celery.canvas import Signature
from django.apps import apps
from django.db import InterfaceError, OperationalError, connection, models
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from kombu.exceptions import OperationalError as BrokerError

from core.db import after_commit, atomic_write
from core.errors import Refusal
from core.redis.client import redis

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
LEASE_TIMEOUT = timedelta(seconds=30)
MAX_ATTEMPTS = 3


class JobStatus(models.TextChoices):
    WORKING = "working", _("In progress")  # Also while it waits for a worker.
    DONE = "done", _("Done")
    CANCELLED = "cancelled", _("Cancelled")
    FAILED = "failed", _("Failed")


class LeaseLost(Exception):
    """The job was cancelled or deleted, or another worker has taken it over."""


class Job(models.Model):
    """Long work for a Celery worker. A subclass adds its own fields and names its `runner`."""

    # The dotted path of the function that does the work, given the job. The job is done when it
    # returns, and fails if it raises. A `Refusal`'s text becomes the job's error.
    runner: ClassVar[str]
    # The rows that may still be cancelled or fail.
    stoppable: ClassVar[Q] = Q(status=JobStatus.WORKING)
    # The error of a job that has used up its attempts.
    crash_message: ClassVar[StrOrPromise] = _(
        "The worker stopped each time it tried this. Its log may say why."
    )

    status = models.CharField(
        _("status"), max_length=10, choices=JobStatus, default=JobStatus.WORKING, db_index=True
    )
    progress = models.PositiveIntegerField(default=0)  # Out of `total`, in any unit.
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)  # Since the last checkpoint.
    # Each claim takes the next number, and only the worker that has the latest may write.
    lease = models.PositiveIntegerField(default=0)
    heartbeat_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_working(self) -> bool:
        return self.status == JobStatus.WORKING

    @property
    def progress_text(self) -> StrOrPromise:
        """The label of the bar in `_job_progress.html`."""
        return _("In progress") if self.heartbeat_at else _("Waiting for a worker")

    # For pages and commands

    def start(self) -> None:
        """Asks a worker to run the job, once the transaction has committed."""
        start_soon(run_job, self._meta.label, self.pk)

    def cancel(self) -> bool:
        """Returns False if it is too late. Cancelling twice is no error.

        The runner's next `report` or `checkpoint` fails, so it saves nothing after this returns.
        """
        row = self._row()
        return (
            self.stop(row, JobStatus.CANCELLED) or row.filter(status=JobStatus.CANCELLED).exists()
        )

    # For the runner

    def report(self, **fields: Any) -> None:
        """Writes the fields to the job's row, but not to this instance. Raises `LeaseLost`."""
        if not self._leased_row().update(**{"heartbeat_at": timezone.now(), **fields}):
            raise LeaseLost

    def checkpoint(self, **fields: Any) -> None:
        """As `report`, for work that a later attempt need not repeat. It resets the attempts.

        Call it in the transaction that saves that work, so that both commit or neither does.
        """
        self.report(attempts=0, **fields)

    def release(self) -> None:
        """Leaves the job unfinished when the runner returns, for the next `start` or sweep."""
        self.checkpoint(lease=F("lease") + 1, heartbeat_at=None)

    # For subclasses to extend

    def stop(self, row: QuerySet[Self], status: JobStatus, error: str = "") -> bool:
        """Marks the job cancelled or failed if `row` still matches it, and says whether it did."""
        return bool(row.filter(self.stoppable).update(status=status, error=error))

    @classmethod
    def clean_up(cls) -> None:
        """Deletes old rows and files. Each sweep calls it."""

    # For the worker

    @classmethod
    def unclaimed(cls) -> QuerySet[Self]:
        """The unfinished jobs that no living worker has."""
        expired = Q(heartbeat_at=None) | Q(heartbeat_at__lt=timezone.now() - LEASE_TIMEOUT)
        return cls._default_manager.filter(expired, status=JobStatus.WORKING)

    @classmethod
    @atomic_write
    def claim(cls, pk: int) -> Self | None:
        claim = {"lease": F("lease") + 1, "attempts": F("attempts") + 1}
        is_ours = cls.unclaimed().filter(pk=pk).update(heartbeat_at=timezone.now(), **claim)
        return cls._default_manager.get(pk=pk) if is_ours else None

    @classmethod
    def run(cls, pk: int, **runner_options: Any) -> None:
        """Makes one attempt in this process, unless the job has ended or another worker has it."""
        if not (job := cls.claim(pk)):
            return
        if job.attempts > MAX_ATTEMPTS and job._stop_as_failed(cls.crash_message):
            return
        try:
            with job._sending_heartbeats():
                import_string(cls.runner)(job, **runner_options)
            job.report(status=JobStatus.DONE, error="")
        except LeaseLost:
            pass
        except Refusal as refusal:
            job._fail(str(refusal))
        except (OperationalError, InterfaceError):
            raise  # The database is down. The sweep tries again once it is back.
        except Exception:
            logger.exception("%s %s failed", cls.__name__, pk)
            job._fail(_("There was an unexpected error. The worker's log has the details."))

    def _fail(self, error: StrOrPromise) -> None:
        if not self._stop_as_failed(error):
            self._leased_row().update(error=str(error))  # It must go on, but says why it has not.

    def _stop_as_failed(self, error: StrOrPromise) -> bool:
        return self.stop(self._leased_row(), JobStatus.FAILED, str(error))

    def _row(self) -> QuerySet[Self]:
        return type(self)._default_manager.filter(pk=self.pk)

    def _leased_row(self) -> QuerySet[Self]:
        return self._row().filter(status=JobStatus.WORKING, lease=self.lease)

    @contextmanager
    def _sending_heartbeats(self) -> Iterator[None]:
        """A thread sends them, so that a long step of the runner is not taken for a crash."""
        finished = Event()

        def send() -> None:
            while not finished.wait(HEARTBEAT_SECONDS):
                with suppress(LeaseLost, OperationalError, InterfaceError):
                    self.report()
                connection.close()  # The next one connects again, also after an outage.

        thread = Thread(target=send, name="job-heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()


@shared_task(ignore_result=True)
def run_job(model_label: str, pk: int) -> None:
    apps.get_model(model_label).run(pk)


@shared_task(ignore_result=True)
def sweep_jobs() -> None:
    """Starts again every job whose message was lost or whose worker died."""
    job_models = [model for model in apps.get_models() if issubclass(model, Job)]
    for model in job_models:
        for job in model.unclaimed().only("pk"):
            job.start()
    for model in job_models:
        try:
            model.clean_up()
        except OSError:
            logger.exception("The old files of %s were not all deleted", model.__name__)


def start_soon(task: "Task[Any, Any] | Signature[Any]", *args: object) -> None:
    """Sends the task once the transaction has committed. It never fails or blocks the caller."""
    after_commit(_send, task, args)


class _Unsent(local):
    def __init__(self) -> None:
        self.tasks: set[str] = set()


_unsent = _Unsent()


def start_once(task: "Task[Any, Any]") -> None:
    """As `start_soon`, for a task that finds its own work: a transaction sends it only once."""
    # Each call adds a callback, since rolling back a savepoint may remove an earlier one.
    _unsent.tasks.add(task.name)
    after_commit(_send_if_unsent, task)


def _send_if_unsent(task: "Task[Any, Any]") -> None:
    if task.name in _unsent.tasks:
        _unsent.tasks.remove(task.name)
        _send(task, ())


def _send(task: "Task[Any, Any] | Signature[Any]", args: tuple[object, ...]) -> None:
    redis().ping()  # This gives up within a second, where Celery's own client would keep trying.
    try:
        task.apply_async(args, retry=False)
    except BrokerError as error:
        logger.warning("The broker missed %s: %s", task.name, error)
