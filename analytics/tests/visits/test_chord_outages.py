"""A run ends, and says why, when what it needs never comes."""

from datetime import timedelta

import pytest

from analytics.sessionizer.errors import SessionizerError
from analytics.tests.visits.workers import wait
from analytics.visits import chord
from analytics.visits.models import Run


@pytest.fixture(autouse=True)
def short_lease_timeout(settings):
    settings.RUN_LEASE_TIMEOUT = timedelta(milliseconds=50)


def test_no_worker(db, options):
    with pytest.raises(SessionizerError, match="No worker took up the run"):
        wait(chord.start_run(options))
    assert not Run.objects.get(status="failed").folder.root.exists()


def test_no_redis(stop_redis, options):
    stop_redis()
    with pytest.raises(SessionizerError, match="Are Redis and a Celery worker running"):
        wait(chord.start_run(options))
    assert Run.objects.get().status == "failed"


def test_no_database(stop_database, options):
    run = chord.start_run(options)
    stop_database()
    with pytest.raises(SessionizerError, match="The database has been away"):
        wait(run)
