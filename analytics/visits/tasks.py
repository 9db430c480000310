"""The runner of the `Build` job, and what beat does for visits."""

from celery import shared_task

from analytics.sessionizer.allocator import limit_polars_to_one_thread
from analytics.sessionizer.errors import SessionizerError
from analytics.visits import chord, services
from analytics.visits.models import Build
from core.errors import Refusal
from core.jobs import JobStatus


def run_build(build: Build) -> None:
    with services.site_locked(build.site, wait=False) as is_locked:
        if not is_locked:
            build.release()  # The sweep of jobs tries again.
            return
        build.report()  # This raises if the job was cancelled before the lock was ours.
        # Polars is loaded only here, in the worker's child: a process that has used it cannot fork.
        limit_polars_to_one_thread()
        from analytics.visits import builder

        try:
            builder.advance(build)
        except (SessionizerError, OSError) as error:
            raise Refusal(str(error) or repr(error)) from error


@shared_task(ignore_result=True)
def build_sites() -> None:
    for site in services.all_sites():
        services.start_build_if_due(site)


@shared_task(ignore_result=True)
def expire_raw_data() -> None:
    for site in services.all_sites():
        with services.site_locked(site, wait=False) as is_locked:
            # A run's days must keep their files until it is published.
            waiting = Build.objects.filter(status=JobStatus.WORKING).exclude(run_in_progress=None)
            if is_locked and not waiting.filter(site=site).exists():
                services.expire_site_data(site)


@shared_task(ignore_result=True)
def watch_runs() -> None:
    chord.revive_stalled_runs()
    chord.delete_abandoned_folders()
