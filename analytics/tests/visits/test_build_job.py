"""The test plays the worker, so that it can stop between any two steps."""

import pytest
from django.utils import timezone

from analytics.logs.files import log_folder
from analytics.tests.visits.helpers import MIDNIGHT, build_site, finish_runs, log, trails
from analytics.visits import days, ledger, services, snapshot, tasks
from analytics.visits.models import Build, Run, Site
from core.jobs import MAX_ATTEMPTS
from core.tests.jobs import Killed, expire_leases, sweep_and_run


@pytest.fixture
def started(other):
    log(other, 10, "v", "/a")
    assert services.build_progress(other).stage == "Waiting for a worker"
    build_site(other.pk)
    return other


def test_a_site_has_one_run_at_a_time_and_lines_that_come_meanwhile_follow(started):
    build_site(started.pk)
    assert (Run.objects.count(), services.build_progress(started).total) == (1, 2)
    log(started, 20, "v", "/b", "/a")
    finish_runs()
    build_site(started.pk)
    assert trails(started) == [(29, "/a")]
    finish_runs()
    build_site(started.pk)
    assert trails(started) == [(29, "/a /b")]
    assert services.build_progress(started) is None and not Run.objects.exists()


def test_a_cancelled_build_publishes_nothing_until_it_is_started_again(started):
    services.cancel_build(started)
    build_site(started.pk)
    assert "stopped" in services.build_progress(started).failure
    assert not Run.objects.exists() and not started.days.exists()
    services.start_build(started)
    build_site(started.pk)
    finish_runs()
    build_site(started.pk)
    assert trails(started) == [(29, "/a")]


def test_a_failed_run_is_shown_and_tried_again_only_later(started):
    ledger.fail(Run.objects.get(), "The disk is full.")
    build_site(started.pk)
    build_site(started.pk)
    assert (
        services.build_progress(started).failure == "The disk is full." and not Run.objects.exists()
    )
    Build.objects.update(heartbeat_at=timezone.now() - services.RETRY_AFTER)
    build_site(started.pk)
    assert ledger.running().exists()


def test_a_worker_killed_while_publishing_leaves_it_to_the_next(started, monkeypatch):
    def die(*_arguments):
        raise SystemExit

    finish_runs()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(days, "_record_build", die)
        build_site(started.pk)
    assert not started.days.exists()
    expire_leases(Build)
    sweep_and_run()
    assert trails(started) == [(29, "/a")]


def test_a_build_that_finds_the_site_busy_is_left_for_the_sweep(other):
    log(other, 10, "v", "/a")
    with services.site_locked(other):
        build_site(other.pk)
    assert not Run.objects.exists()
    sweep_and_run()
    assert ledger.running().exists()


def test_the_end_of_a_run_starts_its_build_again(started, monkeypatch):
    monkeypatch.setattr(Build, "start", lambda build: Build.run(build.pk))
    finish_runs()
    assert trails(started) == [(29, "/a")]


def test_a_build_that_keeps_killing_its_worker_fails_and_leaves_no_files(other, monkeypatch):
    def die(*_arguments):
        raise Killed

    log(other, 10, "v", "/a")
    monkeypatch.setattr(snapshot, "_copy_lines", die)
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(Killed):
            build_site(other.pk)
        expire_leases(Build)
    sweep_and_run()
    assert services.build_progress(other).failure == Build.crash_message
    assert not other.build.folder.exists()


def test_nobody_is_kept_waiting_for_a_log_that_is_still_being_shipped(other):
    log(other, (timezone.now() - MIDNIGHT).total_seconds(), "v", "/a")
    assert services.build_progress(other) is None


def test_beat_finds_a_site_that_only_the_collector_knows(own):
    log_folder("shipped.example").mkdir(parents=True)
    tasks.build_sites()
    assert Site.objects.filter(host="shipped.example").exists()
