"""An import outlives its worker, an interrupted command and an upgrade."""

import io
import os
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from analytics.imports import services
from analytics.imports.dedup import DayBuckets
from analytics.imports.importer import Importer
from analytics.imports.models import LogImport, imports_folder
from analytics.logs.files import log_folder
from analytics.tests.imports.helpers import create_import, finish, import_logs, pages, stored
from analytics.tests.sessionizer.helpers import SITE, line, write_log
from analytics.visits.models import Build
from core.jobs import MAX_ATTEMPTS
from core.tests.jobs import Killed, expire_leases, sweep_and_run

pytestmark = pytest.mark.usefixtures("db")

LOG = [line("/a"), line("/next-day", 86400, "/a")]


def raising(error):
    def fail(*arguments):
        raise error

    return fail


def die_in(job, owner, name):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, raising(Killed))
        finish(job)
    expire_leases(LogImport)
    job.refresh_from_db()
    return job


def test_an_import_that_is_being_saved_can_neither_be_cancelled_nor_fail():
    job = die_in(create_import(LOG), services, "_move_in")
    LogImport.objects.update(attempts=MAX_ATTEMPTS)
    assert not job.cancel()
    assert finish(job).is_done
    assert (pages(stored()), job.folder.exists()) == (pages(LOG), False)


def test_a_worker_that_lost_its_lease_spoils_nothing_of_its_successor(monkeypatch):
    job, read = create_import(LOG), Importer.read

    def read_and_stall(importer):
        read(importer)
        monkeypatch.setattr(Importer, "read", read)
        expire_leases(LogImport)
        die_in(job, services, "_move_in")

    monkeypatch.setattr(Importer, "read", read_and_stall)
    assert (finish(job).is_done, job.new, pages(stored())) == (True, 2, pages(LOG))


@pytest.mark.parametrize(
    ("owner", "name", "status", "kept"),
    [(DayBuckets, "add", "cancelled", []), (Path, "replace", "done", LOG)],
)
def test_ctrl_c_imports_all_or_nothing(tmp_path, monkeypatch, owner, name, status, kept):
    log, original = write_log(tmp_path / "access.log", LOG), getattr(owner, name)

    def interrupt_once(*arguments):
        if owner is Path and not LogImport.objects.get().is_saving:
            return original(*arguments)
        monkeypatch.setattr(owner, name, original)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, name, interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        call_command("import_logs", str(log), stdout=io.StringIO(), stderr=io.StringIO())
    job = LogImport.objects.get()
    assert (job.status, pages(stored()), job.folder.exists()) == (status, pages(kept), False)


def test_old_records_and_orphaned_folders_are_deleted():
    import_logs(LOG)
    waiting, orphan = create_import(LOG), imports_folder() / "orphan"
    orphan.mkdir()
    for folder in (waiting.folder, orphan):
        os.utime(folder, (0, 0))
    LogImport.objects.update(began_at=timezone.now() - timedelta(days=366))
    LogImport.clean_up()
    assert (list(LogImport.objects.all()), list(imports_folder().iterdir())) == (
        [waiting],
        [waiting.folder],
    )


@pytest.mark.slow
def test_imports_that_are_pending_at_an_upgrade_are_finished_after_it():
    hosts = ["queued.example", "reading.example", "saving.example"]
    queued, reading, saving = (create_import(LOG, host=host) for host in hosts)
    failed, done = create_import(LOG), import_logs(LOG)
    # The folders as the earlier version left them when its worker was stopped.
    die_in(saving, services, "_move_in")
    shutil.rmtree(saving.folder / "attempt-1")
    moved = saving.staged_folder / "2024-03-01.imported.log.gz"
    log_folder(saving.host).mkdir()
    moved.rename(log_folder(saving.host) / moved.name)
    for name in ("work/spill/19783.lines", f"work/staged/{moved.name}", "lock"):
        (reading.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (reading.folder / name).write_text("half")

    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes("analytics")
    try:
        state = executor.migrate([("analytics", "0006_build_job")])
        old = state.apps.get_model("analytics", "LogImport").objects
        old.filter(pk=queued.pk).update(stage="reading")
        old.filter(pk=reading.pk).update(stage="reading", attempts=2, percent=40, lines=1)
        old.filter(pk=saving.pk).update(stage="saving", attempts=3)
        old.filter(pk=failed.pk).update(stage="failed", failure="No room.")
    finally:
        MigrationExecutor(connection).migrate(latest)
    sweep_and_run()

    assert [pages(stored(host)) for host in (*hosts, SITE)] == [pages(LOG)] * 4
    results = {
        pk: rest for pk, *rest in LogImport.objects.values_list("pk", "status", "new", "error")
    }
    assert results.pop(failed.pk) == ["failed", 0, "No room."]
    assert results == {job.pk: ["done", 2, ""] for job in (queued, reading, saving, done)}
    assert set(Build.objects.values_list("site__host", flat=True)) == set(hosts)
    assert not any(job.folder.exists() for job in (queued, reading, saving))
