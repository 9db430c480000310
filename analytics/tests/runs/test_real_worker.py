from dataclasses import replace
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from analytics.runs import control
from analytics.runs.models import Run
from analytics.sessionizer import cli
from analytics.tests.runs.workers import Worker
from analytics.tests.sessionizer.logs import Output


@pytest.fixture
def worker(db):
    with Worker() as worker:
        worker.start()
        yield


@pytest.mark.main_flow
def test_the_chord_gives_the_same_files_as_a_run_alone(worker, options, files_alone, tmp_path):
    run = control.start(options)
    assert control.wait(run)["lines"] == 61
    assert Output(Path(options.out)).files == files_alone
    assert run.parts.filter(stage="map").count() == 3

    # An empty log makes a stage with no parts.
    (tmp_path / "empty.log").touch()
    empty = replace(options, logs=(str(tmp_path / "empty.log"),))
    assert control.wait(control.start(empty))["lines"] == 0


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
