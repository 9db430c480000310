from celery import shared_task

from analytics import counting, popularity
from analytics.runs import tasks as run_tasks  # noqa: F401  (Celery looks only here.)


@shared_task(ignore_result=True)
def flush_views() -> None:
    counting.flush_recent()


@shared_task(ignore_result=True)
def archive_views() -> None:
    counting.archive_past_days()
    popularity.update()
