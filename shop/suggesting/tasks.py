from celery import shared_task

from shop.suggesting import history, learning, listening, prefixes, reviewing  # noqa: F401


@shared_task(ignore_result=True)
def tend_suggestions() -> None:
    history.flush()
    learning.flush()
    prefixes.fill_if_lost()
    reviewing.prune()
    reviewing.review()
