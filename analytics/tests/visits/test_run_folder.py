"""Workers need only the broker, the database and the work folder, wherever that is mounted."""

import errno
import io
import os
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import pytest
from django.core.management import call_command
from django.db import connection

from analytics.sessionizer import pipeline
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.helpers import Output, line, write_log, write_topology
from analytics.tests.visits.workers import Worker, deliver, until
from analytics.visits import chord, ledger
from analytics.visits.models import Run
from analytics.visits.run_folder import runs_folder


@pytest.fixture
def options(options, tmp_path, settings, monkeypatch):
    """Logs whose hits tie, one of them under two names, and a topology."""
    settings.WORK_FOLDER = tmp_path / "work"
    monkeypatch.setenv("BOOKHALL_TIME_ZONE", "Asia/Seoul")
    logs = []
    for number, name in enumerate(["z/a.log", "b/x.log", "a/x.log"]):
        log = tmp_path / "input" / name
        log.parent.mkdir(parents=True)
        logs.append(write_log(log, [line(f"/{number}"), f"noise {number}"]))
    logs.append(tmp_path / "input" / "z" / "current")
    logs[-1].symlink_to(logs[1])
    topology = write_topology(tmp_path / "input" / "site", {"/0": 9}, [("/0", "/2"), ("/2", "/1")])
    return replace(options, logs=tuple(map(str, logs)), topology=str(topology))


def test_a_worker_with_a_home_of_its_own(db, options, files_alone, settings, tmp_path):
    if connection.vendor != "mysql":
        pytest.skip("only a database server can be shared")
    run = chord.start_run(options)
    shutil.rmtree(tmp_path / "input")
    mount = settings.WORK_FOLDER.rename(tmp_path / "mount")
    with Worker(
        BOOKHALL_HOME=tmp_path / "other-home",
        BOOKHALL_WORK=mount,
        BOOKHALL_TIME_ZONE="",
        DATABASE_URL=f"mysql://root@{quote(str(settings.HOME.mysql_socket), safe='')}/bookhall",
        REDIS_URL=settings.REDIS_URL,
    ) as worker:
        worker.start()
        until(lambda: not ledger.running())
    assert Output(Path(options.out)).files == {}

    mount.rename(settings.WORK_FOLDER)
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone
    assert b"Asia/Seoul" in files_alone["report.html"]
    assert list(runs_folder().iterdir()) == []


def test_every_task_may_see_the_folder_at_another_path(outbox, options, files_alone, settings):
    run = chord.start_run(options)
    while outbox:
        settings.WORK_FOLDER = settings.WORK_FOLDER.rename(f"{settings.WORK_FOLDER}x")
        outbox.pop(0)()
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone


def test_files_are_copied_where_they_cannot_be_linked(outbox, options, files_alone, monkeypatch):
    def link(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", link)
    run = chord.start_run(options)
    deliver(outbox)
    chord.wait_for_run(run)
    assert Output(Path(options.out)).files == files_alone


@pytest.mark.parametrize(
    "spoil",
    [
        lambda options: Path(options.logs[0]).unlink(),
        lambda options: Path(options.logs[0]).write_text("Buy milk\n"),
        lambda options: shutil.rmtree(options.topology),
        lambda options: Path(options.topology, "links.csv").write_text("from,to\n"),
    ],
    ids=["no log", "not a log", "no topology", "bad topology"],
)
def test_bad_input_is_named_as_in_a_run_alone(outbox, options, spoil):
    spoil(options)
    with pytest.raises(SessionizerError) as on_its_own:
        pipeline.run_locally(replace(options, workers=1))
    with pytest.raises(SessionizerError) as on_workers:
        run = chord.start_run(options)
        deliver(outbox)
        chord.wait_for_run(run)
    assert str(on_workers.value) == str(on_its_own.value)
    assert list(runs_folder().iterdir()) == []


def test_piped_input_keeps_its_name(outbox, options, monkeypatch):
    piped = Path(options.logs[0]).read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    monkeypatch.setattr(chord, "revive_stalled_runs", lambda: deliver(outbox))
    arguments = [f"--site={options.site}", f"--out={options.out}", "--format=csv", "--celery"]
    call_command("sessionize", "-", *arguments)
    assert Output(Path(options.out)).column("rejected", "file") == ["standard input"]


def test_a_worker_without_the_folder_says_so(outbox, options, settings, tmp_path):
    chord.start_run(options)
    settings.WORK_FOLDER = tmp_path / "not-mounted"
    deliver(outbox)
    assert "Its BOOKHALL_WORK must be" in Run.objects.get(status="failed").error


def test_a_result_that_cannot_be_collected_fails_the_run(outbox, options):
    run = chord.start_run(options)
    deliver(outbox)
    Path(options.out, "paths.csv").mkdir()
    with pytest.raises(SessionizerError, match="Cannot bring the result"):
        chord.wait_for_run(run)
    assert Run.objects.get().status == "failed"
    assert not Path(options.out, "summary.json").exists()
