import os
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from analytics.sessionizer import pipeline
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.helpers import Output
from analytics.tests.visits.workers import deliver, until
from analytics.visits import chord, ledger
from analytics.visits.models import Part, Run
from analytics.visits.run_folder import runs_folder
from analytics.visits.tasks import watch_runs


def fall_silent(timeouts=1):
    long_ago = timezone.now() - timeouts * settings.RUN_LEASE_TIMEOUT
    Run.objects.update(sent_at=long_ago)
    Run.objects.exclude(heartbeat_at=None).update(heartbeat_at=long_ago)


def test_tasks_that_come_again_do_no_harm(outbox, options, files_alone):
    run = chord.start_run(options)
    delivered = []
    while outbox:
        delivered.append(outbox.pop(0))
        for task in delivered:
            task()
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone
    assert set(run.parts.values_list("attempts", flat=True)) == {1}
    assert not run.folder.root.exists()


def test_a_run_begun_by_another_version_says_so(outbox, options):
    run = chord.start_run(options)
    while outbox[0].args[1] != pipeline.Stage.REDUCE:
        outbox.pop(0)()
    plan = run.folder.workspace_for(pipeline.Stage.REDUCE).plan
    plan.write_text(plan.read_text().replace('"layout"', '"unknown"'))
    while outbox:
        outbox.pop(0)()
    with pytest.raises(SessionizerError, match="Another version of Bookhall"):
        chord.wait_for_run(run)


def test_a_part_that_died_before_reporting_is_redone(outbox, options, files_alone):
    run = chord.start_run(options)
    while outbox:
        task = outbox.pop(0)
        if len(task.args) == 3:
            folder, stage = run.folder, pipeline.Stage(task.args[1])
            pipeline.run_part(
                folder.options_here(), folder.workspace_for(stage), stage, task.args[2]
            )
        task()
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone


def test_of_two_callbacks_that_race_one_advances(outbox, options):
    run = chord.start_run(options)
    for task in outbox[:-1]:
        task()
    assert [ledger.advance(run), ledger.advance(run)] == [True, False]


def test_a_callback_that_comes_early_does_nothing(outbox, options):
    chord.start_run(options)
    outbox[-1]()
    assert Run.objects.get().stage == "prepare"


def test_a_panic_fails_the_run(outbox, options, monkeypatch):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic

    monkeypatch.setattr(pipeline, "run_part", panic)
    run = chord.start_run(options)
    deliver(outbox)
    with pytest.raises(SessionizerError, match="Part 0 of the prepare stage raised Panic"):
        chord.wait_for_run(run)
    assert Output(Path(options.out)).files == {}
    assert not run.folder.root.exists()


def test_a_part_that_keeps_killing_its_worker_fails_the_run(outbox, options, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(pipeline, "run_part", die)
    chord.start_run(options)
    for _ in range(ledger.MAX_ATTEMPTS + 1):
        with suppress(SystemExit):
            outbox[0]()
    assert Run.objects.get().status == "running"  # The last attempt might be a live duplicate.
    fall_silent()
    watch_runs()
    assert "lost its worker 4 times" in Run.objects.get(status="failed").error


def test_a_stuck_part_fails_the_run(outbox, options, monkeypatch, settings):
    settings.RUN_LEASE_TIMEOUT = settings.RUN_PART_LIMIT = timedelta(milliseconds=50)
    monkeypatch.setattr(pipeline, "run_part", lambda *_: until(lambda: not ledger.running()))
    run = chord.start_run(options)
    deliver(outbox)
    with pytest.raises(SessionizerError, match="raise BOOKHALL_RUN_PART_LIMIT"):
        chord.wait_for_run(run)


def test_a_damaged_plan_fails_the_run(outbox, options):
    run = chord.start_run(options)
    for task in outbox[:-1]:
        task()
    run.folder.workspace.plan.write_text("{")
    outbox[-1]()
    assert "could not plan the stage after prepare" in Run.objects.get(status="failed").error


def test_files_lost_between_stages_fail_the_run(outbox, options):
    run = chord.start_run(options)
    deliver(outbox, until="reduce")
    shutil.rmtree(next(run.folder.workspace.root.glob("hits-*")))
    deliver(outbox)
    with pytest.raises(SessionizerError, match="Hits went missing"):
        chord.wait_for_run(run)


def test_the_watchdog_sends_only_what_is_missing(outbox, options, files_alone):
    run = chord.start_run(options)
    deliver(outbox, until="map")
    outbox[1]()
    outbox.clear()
    watch_runs()
    assert outbox == []

    fall_silent()
    watch_runs()
    watch_runs()
    assert [task.args[1:] for task in outbox] == [("map", 0), ("map", 2), ("map",)]
    deliver(outbox)
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone


@pytest.mark.main_flow
def test_the_watchdog_resends_a_run_that_the_databases_clock_stamped(outbox, options, settings):
    chord.start_run(options)
    outbox.clear()
    settings.RUN_LEASE_TIMEOUT = timedelta(seconds=-1)
    watch_runs()
    assert Run.objects.get().resends == 1
    assert outbox


def test_the_watchdog_gives_up_in_the_end(outbox, options):
    chord.start_run(options)
    outbox[0]()
    for _ in range(chord.MAX_RESENDS + 1):
        fall_silent()
        watch_runs()
    assert "No worker finished the prepare stage" in Run.objects.get(status="failed").error


def test_a_run_queued_behind_a_long_part_is_left_alone(outbox, options, monkeypatch):
    busy, _queued = chord.start_run(options), chord.start_run(options)
    outbox.clear()
    fall_silent()
    beaten, record_heartbeat = threading.Event(), ledger.record_heartbeat
    monkeypatch.setattr(chord, "HEARTBEATS_PER_TIMEOUT", 1000)
    monkeypatch.setattr(
        ledger, "record_heartbeat", lambda run: (record_heartbeat(run), beaten.set())
    )
    with chord.sending_heartbeats(busy, 0):
        assert beaten.wait(30)
    watch_runs()
    assert outbox == []


def test_a_lost_run_is_revived_though_the_workers_are_never_idle(outbox, options):
    busy, lost = chord.start_run(options), chord.start_run(options)
    outbox.clear()
    fall_silent(chord.TIMEOUTS_WHEN_BUSY)
    ledger.record_heartbeat(busy)
    watch_runs()
    assert {task.args[0] for task in outbox} == {str(lost.pk)}
    assert Run.objects.get(pk=lost.pk).resends == 0


def test_the_ledger_keeps_utc_on_a_server_in_another_zone(outbox, options):
    if connection.vendor != "mysql":
        pytest.skip("SQLite has no zone")
    connection.cursor().execute("SET time_zone = '+09:00'")
    run = chord.start_run(options)
    assert abs(run.sent_at - run.started_at) < timedelta(hours=1)


def test_the_watchdog_removes_only_abandoned_folders(outbox, options, tmp_path):
    uncollected = chord.start_run(replace(options, out=str(tmp_path / "later")))
    deliver(outbox)
    running, failed = chord.start_run(options), chord.start_run(options)
    ledger.fail(failed, "Interrupted.")
    being_filled, abandoned = runs_folder() / "being-filled", runs_folder() / "abandoned"
    for folder in (being_filled, abandoned, failed.folder.root):
        folder.mkdir()
    for folder in (abandoned, running.folder.root, uncollected.folder.root):
        os.utime(folder, (0, 0))
    watch_runs()
    kept = {running.folder.root, uncollected.folder.root, being_filled}
    assert set(runs_folder().iterdir()) == kept


def test_staff_can_see_a_run_but_not_change_it(outbox, options, admin_client):
    run = chord.start_run(options)
    page = reverse("admin:analytics_run_change", args=[run.pk])
    assert str(Part.objects.first()) in admin_client.get(page).text
    assert admin_client.post(page, {"status": "done"}).status_code == 403
