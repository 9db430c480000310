"""Celery looks only here. It also holds the two tasks that span counters and ranking."""

from celery import shared_task

import analytics.visits.tasks  # noqa: F401
from analytics.counters import tallies, taste
from analytics.counters.services import archive_past_days, save_recent_views
from analytics.ranking.services import cache_past_totals, cache_todays_totals, update_popularity


@shared_task(ignore_result=True)
def flush_views() -> None:
    save_recent_views()
    cache_todays_totals()
    tallies.flush()
    taste.flush()


@shared_task(ignore_result=True)
def archive_views() -> None:
    archive_past_days()
    cache_past_totals()
    update_popularity()
    tallies.flush()
    tallies.roll_up()
    tallies.expire()
