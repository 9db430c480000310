"""The outbox: what must happen after a commit, even if the process dies just after it.

The work is saved as a row in the transaction that causes it. It is tried after the commit, and
a sweep tries again whatever is still due. See docs/internals/jobs.md.
"""

import logging
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, ClassVar, Generic, Self, TypeVar

from celery import shared_task
from django.apps import apps
from django.db import models
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from core.db import after_commit, atomic_write
from core.jobs import start_once

logger = logging.getLogger(__name__)

BATCH_SIZE = 1000

Row = TypeVar("Row", bound=models.Model)


class OutboxItem(models.Model):
    """A mail, a request to Stripe or an event. A subclass names its `task`."""

    # The dotted path of the Celery task that works through `due()`, and claims each row first.
    task: ClassVar[str]

    # Empty once nothing more is to be tried.
    due_at = models.DateTimeField(_("next attempt"), default=timezone.now, null=True, db_index=True)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)

    class Meta:
        abstract = True

    @classmethod
    def waiting(cls) -> QuerySet[Self]:
        return cls._default_manager.filter(due_at__isnull=False)

    @classmethod
    def due(cls) -> QuerySet[Self]:
        return cls._default_manager.filter(due_at__lte=timezone.now()).order_by("due_at", "pk")

    @classmethod
    def send_soon(cls) -> None:
        """Starts the task, once the transaction has committed."""
        start_once(import_string(cls.task))

    def retry_at(self) -> datetime | None:
        """When to try again if this attempt fails, or None to give up."""
        return timezone.now() + timedelta(minutes=min(2**self.attempts, 60))

    @atomic_write
    def claim(self) -> bool:
        """Schedules the next attempt before this one is made. False if another worker was first.

        So a worker that dies loses nothing, and a row that always fails does not block the rest.
        """
        unclaimed = self.waiting().filter(pk=self.pk, attempts=self.attempts)
        return bool(unclaimed.update(attempts=self.attempts + 1, due_at=self.retry_at()))


@shared_task(ignore_result=True)
def sweep_outbox() -> None:
    kinds = [model for model in apps.get_models() if issubclass(model, OutboxItem)]
    for model in {model.task: model for model in kinds}.values():
        model.send_soon()


class PendingEvent(OutboxItem):
    """An `Event` that its subscribers have not all handled yet."""

    task = "core.outbox.deliver_events"

    name = models.CharField(max_length=40)
    row_id = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.name} {self.row_id}"


class Event(Generic[Row]):
    """Like a signal about one row, but sent after the commit and never lost.

    A subscriber may be called more than once, and is not called if the row has been deleted.
    """

    by_name: ClassVar[dict[str, "Event[Any]"]] = {}

    def __init__(self, name: str, model: type[Row]) -> None:
        self.name = name  # Stored with pending events, so a new name needs a migration.
        self.model = model
        self.subscribers: list[Callable[[Row], object]] = []
        self.by_name[name] = self

    def connect(self, subscriber: Callable[[Row], object]) -> None:
        self.subscribers.append(subscriber)

    def send(self, row: Row) -> None:
        """Call it inside the transaction. The subscribers run in this process, after the commit."""
        after_commit(self.deliver, PendingEvent.objects.create(name=self.name, row_id=row.pk), row)

    def send_later(self, ids: Iterable[int]) -> None:
        """For many rows at once. The next sweep delivers them."""
        pending = (PendingEvent(name=self.name, row_id=pk) for pk in ids)
        PendingEvent.objects.bulk_create(pending, batch_size=BATCH_SIZE)

    def deliver(self, pending: PendingEvent, row: Row | None) -> None:
        if row is not None:
            for subscriber in self.subscribers:
                subscriber(row)
        pending.delete()


@shared_task(ignore_result=True)
def deliver_events() -> None:
    batch = list(PendingEvent.due()[:BATCH_SIZE])
    for pending in filter(PendingEvent.claim, batch):
        try:
            event = Event.by_name[pending.name]
            event.deliver(pending, event.model._default_manager.filter(pk=pending.row_id).first())
        except Exception:
            logger.exception("The event %s failed, and will be tried again", pending)
    if len(batch) == BATCH_SIZE:
        PendingEvent.send_soon()
