import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import timezone

from analytics.runs import control, heartbeat, ledger, watchdog
from analytics.runs.models import Part, Run, work_folder
from analytics.runs.tasks import watch_runs
from analytics.sessionizer import mapping, stages
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.logs import Output


def deliver(outbox, until=None):
    while outbox and outbox[0].args[1] != until:
        outbox.pop(0)()


def fall_silent():
    long_ago = timezone.now() - watchdog.PATIENCE
    Run.objects.update(sent_at=long_ago, heard_at=long_ago)


def test_tasks_that_come_again_do_no_harm(outbox, options, files_alone):
    run = control.start(options)
    delivered = []
    while outbox:
        delivered.append(outbox.pop(0))
        for task in delivered:
            task()
    control.wait(run)
    assert Output(Path(options.out)).files == files_alone
    assert set(run.parts.values_list("attempts", flat=True)) == {1}
    assert not run.workspace.root.exists()


def test_a_part_that_died_before_reporting_is_redone(outbox, options, files_alone):
    run = control.start(options)
    while outbox:
        task = outbox.pop(0)
        if len(task.args) == 3:
            stages.run_part(options, run.workspace, stages.Stage(task.args[1]), task.args[2])
        task()
    assert Output(Path(options.out)).files == files_alone


def test_of_two_callbacks_that_race_one_advances(outbox, options):
    run = control.start(options)
    for task in outbox[:-1]:
        task()
    assert [ledger.advance(run), ledger.advance(run)] == [True, False]


def test_a_callback_that_comes_early_does_nothing(outbox, options):
    control.start(options)
    outbox[-1]()
    assert Run.objects.get().stage == "prepare"


def test_a_raising_task_fails_the_run(outbox, options, monkeypatch):
    monkeypatch.setattr(mapping, "map_split", lambda *_: 1 / 0)
    run = control.start(options)
    deliver(outbox)
    with pytest.raises(SessionizerError, match="Part 0 of the map stage raised ZeroDivisionError"):
        control.wait(run)
    assert Output(Path(options.out)).files == {}
    assert not run.workspace.root.exists()


def test_a_part_that_keeps_killing_its_worker_fails_the_run(outbox, options, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(stages, "run_part", die)
    control.start(options)
    for _ in range(ledger.MAX_ATTEMPTS + 1):
        with suppress(SystemExit):
            outbox[0]()
    assert "kept losing its worker" in Run.objects.get(status="failed").cause


def test_files_lost_between_stages_fail_the_run(outbox, options):
    run = control.start(options)
    deliver(outbox, until="reduce")
    shutil.rmtree(next(run.workspace.root.glob("hits-*")))
    deliver(outbox)
    with pytest.raises(SessionizerError, match="Hits went missing"):
        control.wait(run)


def test_the_watchdog_sends_only_what_is_missing(outbox, options, files_alone):
    run = control.start(options)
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
    control.wait(run)
    assert Output(Path(options.out)).files == files_alone


def test_the_watchdog_gives_up_in_the_end(outbox, options):
    control.start(options)
    for _ in range(watchdog.MAX_RESENDS + 1):
        fall_silent()
        watch_runs()
    assert "No worker finished the prepare stage" in Run.objects.get(status="failed").cause


def test_a_run_queued_behind_a_long_part_is_left_alone(outbox, options, monkeypatch):
    busy, _queued = control.start(options), control.start(options)
    outbox.clear()
    fall_silent()
    beaten, note_life = threading.Event(), ledger.note_life
    monkeypatch.setattr(heartbeat, "INTERVAL", heartbeat.INTERVAL / 1000)
    monkeypatch.setattr(ledger, "note_life", lambda run: (note_life(run), beaten.set()))
    with heartbeat.heartbeat(busy):
        assert beaten.wait(30)
    watch_runs()
    assert outbox == []


def test_the_watchdog_removes_only_abandoned_folders(outbox, options):
    run = control.start(options)
    (work_folder() / "abandoned").mkdir()
    watch_runs()
    assert list(work_folder().iterdir()) == [run.workspace.root]


def test_staff_can_see_a_run_but_not_change_it(outbox, options, admin_client):
    run = control.start(options)
    page = reverse("admin:analytics_run_change", args=[run.pk])
    assert str(Part.objects.first()) in admin_client.get(page).text
    assert admin_client.post(page, {"status": "done"}).status_code == 403
