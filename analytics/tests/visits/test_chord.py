from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from celery import current_app
from django.core.management import CommandError, call_command
from django.utils import timezone

from analytics.sessionizer import cli
from analytics.tests.sessionizer.helpers import Output
from analytics.tests.visits.workers import FaultyWorker, until, wait
from analytics.visits import chord
from analytics.visits.models import Run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_worker(tmp_path_factory, django_db_setup):
    with FaultyWorker(tmp_path_factory.mktemp("faults")) as worker:
        yield worker


@pytest.fixture
def worker(db, shared_worker):
    if not shared_worker.is_running:
        shared_worker.start()
    return shared_worker


@pytest.mark.main_flow
def test_the_chord_gives_the_same_files_as_a_run_alone(worker, options, files_alone, tmp_path):
    run = chord.start_run(options)
    assert chord.wait_for_run(run)["lines"] == 61
    assert Output(Path(options.out)).files == files_alone
    assert run.parts.filter(stage="map").count() == 3

    # An empty log makes a stage with no parts.
    (tmp_path / "empty.log").touch()
    empty = replace(options, logs=(str(tmp_path / "empty.log"),))
    assert chord.wait_for_run(chord.start_run(empty))["lines"] == 0


def test_the_command_gives_the_same_files_for_a_real_log(shared_data, worker, tmp_path):
    log = shared_data / "logs" / "blog-apache.log"
    arguments = [str(log), "--site=semicomplete.com", "--format=csv"]
    assert cli.main([*arguments, f"--out={tmp_path / 'alone'}", "--workers=1"]) == 0
    call_command("sessionize", *arguments, f"--out={tmp_path / 'chord'}", "--celery")
    assert Run.objects.get().status == "done"
    assert Output(tmp_path / "chord").files == Output(tmp_path / "alone").files


def test_the_command_reports_why_a_run_failed(worker, tmp_path):
    (tmp_path / "notes.txt").write_text("Buy milk\n")
    arguments = [str(tmp_path / "notes.txt"), "--site=shop.example", f"--out={tmp_path}"]
    with pytest.raises(CommandError, match=r"notes\.txt is not a log"):
        call_command("sessionize", *arguments, "--celery")
    assert Run.objects.get().status == "failed"


def test_a_run_waits_its_turn_behind_other_long_work(worker, options):
    worker.order("hold", "other")
    for _process in range(2):
        current_app.send_task("other_work")
    until(lambda: len(worker.holders("other")) == 2)
    run = chord.start_run(options)
    long_ago = timezone.now() - timedelta(hours=1)
    Run.objects.update(sent_at=long_ago, resends=chord.MAX_RESENDS_TO_NOBODY)
    chord.revive_stalled_runs()
    worker.release()
    assert wait(run)["lines"] == 61
