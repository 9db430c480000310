"""The Celery app, and which tasks go to which queue."""

import os
import warnings

from celery import Celery
from celery.signals import setup_logging, worker_ready
from kombu import Queue

# Each queue has a worker of its own, so these never wait for an import, a model or a log build.
# Any other task counts as long.
SHORT_QUEUE, LONG_QUEUE = "short", "celery"
SHORT_TASKS = [
    "accounts.mail.send_due_mail",
    "analytics.tasks.flush_views",
    "core.outbox.deliver_events",
    "core.outbox.sweep_outbox",
    "messenger.tasks.follow_staff_changes",
    "messenger.tasks.mail_unread",
    "messenger.tasks.send_stock_alerts",
    "project.doctor.beat_heartbeat",
    "project.tasks.repair_if_needed",
    "shop.catalogue.tasks.refresh_summaries",
    "shop.orders.tasks.erase_departed_buyers",
    "shop.orders.tasks.expire_orders",
    "shop.orders.tasks.release_ebooks",
    "shop.search.tasks.trim_search_journal",
    "shop.payments.tasks.follow_up",
    "shop.payments.tasks.reconcile",
    "shop.search.tasks.update_suggestions",
]

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

app = Celery("bookhall")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.worker_consumer = "project.worker:ReconnectingConsumer"
app.conf.task_routes = {name: {"queue": SHORT_QUEUE} for name in SHORT_TASKS}
# A worker that is started by hand, with no --queues, takes both.
app.conf.task_queues = [Queue(name, routing_key=name) for name in (LONG_QUEUE, SHORT_QUEUE)]
app.autodiscover_tasks()
# Celery's current app is per thread, and pages run in a pool of them.
app.set_default()


@setup_logging.connect
def keep_the_sites_logging(**_signal: object) -> None:
    """With a receiver here, Celery leaves Django's LOGGING as it is."""


@worker_ready.connect
def silence_celery_warning(**_signal: object) -> None:
    """It is to cancel running tasks when the broker is lost, and ours are better finished."""
    warnings.filterwarnings("ignore", r"\s*In Celery 5\.1 we introduced")
