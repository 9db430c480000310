"""The catalogue's scheduled work."""

from celery import shared_task

from shop.catalogue import summary


@shared_task(ignore_result=True)
def refresh_summaries() -> None:
    summary.refresh_due_summaries()
