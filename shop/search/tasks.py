"""Search's scheduled tasks. Both run every minute."""

from celery import shared_task

from shop.search import choices, history, journal, phrases


@shared_task(ignore_result=True)
def trim_search_journal() -> None:
    journal.trim()


@shared_task(ignore_result=True)
def update_suggestions() -> None:
    history.flush()
    phrases.flush()
    phrases.refill_prefix_sets()
    phrases.prune()
    phrases.recheck()
    choices.flush()
    choices.prune()
