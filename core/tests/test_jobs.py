"""What every job shares. The importers' tests cover crashes, races and cancelling."""

import time

import pytest
from django.db import OperationalError

from core import jobs
from core.tests.jobs import expire_leases, sweep_and_run
from shop.imports import services
from shop.imports.models import BookImport


@pytest.fixture
def run_with(db, monkeypatch):
    """Makes one attempt at a job whose runner is the given function."""
    job = BookImport.objects.create(name="any")

    def run(runner):
        monkeypatch.setattr(services, "run_import", runner)
        sweep_and_run()
        return BookImport.objects.get(pk=job.pk)

    return run


def test_a_long_silent_step_keeps_its_lease(run_with, monkeypatch):
    monkeypatch.setattr(jobs, "HEARTBEAT_SECONDS", 0.01)

    def wait_for_a_heartbeat(job):
        expire_leases(BookImport)
        deadline = time.monotonic() + 10
        while BookImport.unclaimed().exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert BookImport.claim(job.pk) is None

    assert run_with(wait_for_a_heartbeat).status == "done"


def test_a_released_job_is_run_again_without_using_up_its_attempts(run_with):
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        assert run_with(lambda job: job.release()).is_working
    assert run_with(lambda job: None).status == "done"


def test_a_database_outage_does_not_fail_the_job(db, monkeypatch):
    def lose_the_database(job):
        raise OperationalError

    job = BookImport.objects.create(name="any")
    monkeypatch.setattr(services, "run_import", lose_the_database)
    with pytest.raises(OperationalError):
        BookImport.run(job.pk)
    assert BookImport.objects.get().is_working


def test_an_unexpected_error_is_logged_and_not_shown(run_with, caplog):
    job = run_with(lambda job: {}["a secret"])
    assert job.status == "failed" and "a secret" not in job.error
    assert "a secret" in caplog.text


def test_a_worker_that_was_replaced_cannot_fail_the_job(run_with):
    def fail_late(job):
        expire_leases(BookImport)
        BookImport.claim(job.pk)
        raise ValueError

    assert run_with(fail_late).is_working
