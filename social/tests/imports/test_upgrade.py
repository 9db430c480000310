"""An upgrade loses the queued messages, since they name a task that is gone."""

from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from core.tests.jobs import sweep_and_run
from social.imports.models import LibraryImport
from social.tests.imports.helpers import goodreads


@contextmanager
def old_tables():
    """Gives the two models from before an import was a job, and migrates again afterwards."""
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    try:
        apps = executor.migrate([("social", "0013_outbox")]).apps
        yield apps.get_model("social", "LibraryImport"), apps.get_model("social", "LibraryRow")
    finally:
        MigrationExecutor(connection).migrate(latest)


def test_imports_that_are_unfinished_at_an_upgrade_are_finished_after_it(
    upload, make_member, make_book
):
    emma, _kim = make_book("emma", title="Emma"), make_book("kim", title="Kim")
    members = queued, halfway, rematching, stopped = [make_member(name) for name in "abcd"]
    for member in members:
        upload(goodreads("Emma in Love", "Emma", "Kim"), member=member)
    first_row = halfway.library_rows.earliest("pk").pk
    with old_tables() as (OldImport, OldRow):
        OldRow.objects.filter(pk=first_row).update(state="doubtful", candidates=[emma.pk])
        OldImport.objects.filter(member=halfway.pk).update(
            reached_row=first_row,
            left=1,
            remarks=[[2, "A bad date."]],
            remark_count=1,
            heard_at=timezone.now() - timedelta(minutes=1),
            fruitless_turns=1,
        )
        OldRow.objects.filter(member=rematching.pk).update(state="missing")
        OldImport.objects.filter(member=rematching.pk).update(name="")
        OldImport.objects.filter(member=stopped.pk).update(stage="cancelled")

    sweep_and_run()

    for member in (queued, halfway, rematching):
        job = member.library_imports.get()
        assert (job.status, job.progress, job.shelved, job.waiting) == ("done", 3, 2, 1)
        assert (member.entries.count(), member.library_rows.get().state) == (2, "undecided")
    assert halfway.library_imports.get().warnings == [[2, "A bad date."]]
    assert LibraryImport.objects.get(member=stopped).status == "cancelled"
    assert not stopped.entries.exists()
