from celery import shared_task

from shop.search import journal


@shared_task(ignore_result=True)
def tend_search() -> None:
    journal.trim()
