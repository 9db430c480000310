"""A run ends, and says why, when what it needs never comes."""

from datetime import timedelta

import pytest

from analytics.runs import control
from analytics.runs.models import Run
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.runs.workers import wait


@pytest.fixture(autouse=True)
def little_patience(settings):
    settings.RUN_PATIENCE = timedelta(milliseconds=50)


def test_no_worker(db, options):
    with pytest.raises(SessionizerError, match="No worker took up the run"):
        wait(control.start(options))
    assert not Run.objects.get(status="failed").folder.root.exists()


def test_no_redis(stop_redis, options):
    stop_redis()
    with pytest.raises(SessionizerError, match="Are Redis and a Celery worker running"):
        wait(control.start(options))
    assert Run.objects.get().status == "failed"


def test_no_database(stop_database, options):
    run = control.start(options)
    stop_database()
    with pytest.raises(SessionizerError, match="The database has been away"):
        wait(run)
