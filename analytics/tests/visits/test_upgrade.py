"""An upgrade loses the queued messages, since they name tasks that are gone."""

from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from analytics.tests.sessionizer.helpers import Output
from analytics.tests.visits.helpers import build_site, log, trails
from analytics.tests.visits.workers import deliver
from analytics.visits import chord, services, tasks
from analytics.visits.models import Build, Run, Site
from core.tests.jobs import sweep_and_run


@contextmanager
def old_build_table():
    """Gives the Build model from before it was a job, and migrates again afterwards."""
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes("analytics")
    try:
        state = executor.migrate([("analytics", "0005_earlier_views")])
        yield state.apps.get_model("analytics", "Build")
    finally:
        MigrationExecutor(connection).migrate(latest)


def test_work_that_is_pending_at_an_upgrade_is_finished_after_it(own, outbox, options, files_alone):
    hosts = ["halfway", "unprepared", "queued", "failed", "stopped"]
    halfway, unprepared, queued, failed, stopped = sites = [
        Site.objects.create(host=f"{host}.example") for host in hosts
    ]
    for site in sites:
        log(site, 10, "v", "/a")
    build_site(halfway.pk)
    deliver(outbox, until="reduce")
    commands_run = chord.start_run(options)
    outbox.clear()
    with old_build_table() as OldBuild:
        span = OldBuild.objects.get().span
        span["taken"] = span.pop("earlier_overhang")
        OldBuild.objects.update(span=span)
        OldBuild.objects.create(site_id=unprepared.pk)
        OldBuild.objects.create(site_id=failed.pk, failure="No room.", retry_at=timezone.now())
        OldBuild.objects.create(site_id=stopped.pk, failure="It was stopped.")

    long_ago = timezone.now() - timedelta(hours=1)
    Run.objects.update(sent_at=long_ago, heartbeat_at=long_ago)
    for beat_task in (tasks.watch_runs, tasks.build_sites, sweep_and_run):
        beat_task()
    deliver(outbox)
    sweep_and_run()

    assert [trails(site) for site in (halfway, unprepared, queued, failed)] == [[(29, "/a")]] * 4
    assert Build.objects.filter(status="done").count() == 4
    assert services.build_progress(stopped).failure == "It was stopped."
    chord.wait_for_run(commands_run)
    assert Output(Path(options.out)).files == files_alone
