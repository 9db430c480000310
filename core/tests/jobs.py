"""Helpers for tests of any kind of job."""

from unittest.mock import patch

from django.utils import timezone

from core import jobs


class Killed(BaseException):
    """Raise it where the worker's process would die."""


def expire_leases(model):
    model.objects.update(heartbeat_at=timezone.now() - 2 * jobs.LEASE_TIMEOUT)


def sweep_and_run():
    """Sweeps, and runs in this process the jobs that the sweep starts."""
    with patch.object(jobs.run_job, "apply_async", lambda args, **_: jobs.run_job(*args)):
        jobs.sweep_jobs()
