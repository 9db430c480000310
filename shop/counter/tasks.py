"""The counter's scheduled work."""

from celery import shared_task

from shop.counter import services


@shared_task(ignore_result=True)
def delete_old_sheets() -> None:
    services.delete_old_sheets()
