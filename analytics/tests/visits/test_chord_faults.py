"""Faults on real workers, Redis and MariaDB. Each lands while a map part is held at work."""

import json
import os
import signal
import uuid
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.helpers import Output
from analytics.tests.visits.workers import FaultyWorker, until, wait
from analytics.visits import chord
from analytics.visits.models import Run
from core.redis.client import redis

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 2


@pytest.fixture(scope="module")
def shared_worker(tmp_path_factory, django_db_setup):
    folder = tmp_path_factory.mktemp("faults")
    with FaultyWorker(folder, BOOKHALL_RUN_LEASE_TIMEOUT=TIMEOUT_SECONDS) as worker:
        yield worker


@pytest.fixture(autouse=True)
def short_lease_timeout(settings):
    settings.RUN_LEASE_TIMEOUT = timedelta(seconds=TIMEOUT_SECONDS)


@pytest.fixture
def worker(db, shared_worker):
    if not shared_worker.is_running:
        shared_worker.start()
    yield shared_worker
    shared_worker.release()


@pytest.fixture
def resent(monkeypatch):
    """The stages that the watchdog sent again."""
    stages, send = [], chord.send_unfinished
    monkeypatch.setattr(chord, "send_unfinished", lambda run: (stages.append(run.stage), send(run)))
    return stages


@pytest.fixture
def midway(worker, options):
    """A run with map part 0 done, parts 1 and 2 at work, and more still queued."""
    worker.order("hold", 1, 2)
    run = chord.start_run(replace(options, split_bytes=1200))
    until(lambda: worker.holders(1) and worker.holders(2))
    assert list(map_parts(run).exclude(finished_at=None).values_list("number")) == [(0,)]
    assert redis().llen("celery") > 0
    return run


@pytest.fixture
def ends_as_alone(options, files_alone):
    def check(run, meanwhile=lambda: None):
        wait(run, meanwhile)
        assert Output(Path(options.out)).files == files_alone
        assert Run.objects.get().status == "done"

    return check


def map_parts(run):
    return run.parts.filter(stage="map")


def test_a_killed_child_changes_nothing(worker, midway, ends_as_alone):
    os.kill(worker.holders(1)[0], signal.SIGKILL)
    until(lambda: len(worker.holders(1)) == 2)  # With no help from the watchdog.
    worker.release()
    ends_as_alone(midway)
    assert map_parts(midway).get(number=1).attempts > 1


def test_an_emptied_redis_changes_nothing(worker, midway, resent, ends_as_alone):
    redis().flushall()
    worker.release()
    ends_as_alone(midway)
    assert "map" in resent


def test_a_task_delivered_twice_changes_nothing(worker, options, ends_as_alone):
    worker.order("hold", 1)
    run = chord.start_run(options)
    until(lambda: worker.holders(1))
    # The very message, with its task id and its place in the chord.
    in_hand = [json.loads(entry)[0] for entry in redis().hvals("unacked")]
    [message] = [found for found in in_hand if found["headers"]["argsrepr"].endswith("'map', 1)")]
    message["properties"]["delivery_tag"] = str(uuid.uuid4())
    redis().lpush("celery", json.dumps(message))
    until(lambda: len(worker.holders(1)) == 2)
    worker.release()
    ends_as_alone(run)


def test_a_task_that_always_raises_fails_the_run_with_its_cause(worker, options):
    worker.order("raise", 2)
    run = chord.start_run(options)
    with pytest.raises(SessionizerError, match=r"Part 2 of the map stage raised .*disk is on fire"):
        wait(run)
    assert "disk is on fire" in Run.objects.get(status="failed").error
    assert map_parts(run).exclude(finished_at=None).exists()
    assert Output(Path(options.out)).files == {}


def test_a_task_that_always_kills_its_process_fails_the_run(worker, options):
    worker.order("die", 2)
    with pytest.raises(SessionizerError, match="Part 2 of the map stage lost its worker 4 times"):
        wait(chord.start_run(options))


def test_a_new_worker_finishes_what_a_killed_one_began(worker, midway, resent, ends_as_alone):
    worker.kill()
    worker.release()
    worker.start()
    ends_as_alone(midway)
    assert "map" in resent
    assert map_parts(midway).get(number=0).attempts == 1
    assert map_parts(midway).get(number=1).attempts > 1


@pytest.mark.parametrize("outage", ["stop_database", "stop_redis"])
def test_a_server_that_restarts_changes_nothing(worker, midway, ends_as_alone, outage, request):
    stop_server, restarted = request.getfixturevalue(outage), []

    def restart_once():
        if not restarted:
            start_again = stop_server()
            worker.release()  # So that the parts report to a server that is away.
            start_again()
            restarted.append(outage)

    ends_as_alone(midway, restart_once)
    assert restarted
