import gzip
import io

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from analytics.imports.dedup import Staging
from analytics.imports.models import LogImport
from analytics.imports.services import cancel_import
from analytics.logs.files import log_folder
from analytics.tests.imports.helpers import create_import, finish, import_logs, pages, stored, text
from analytics.tests.sessionizer.helpers import NOON, SITE, line, write_log
from analytics.tests.visits.helpers import add_day, build_site, finish_runs
from analytics.visits import ledger
from analytics.visits.models import Day, Run, Site
from core.jobs import MAX_ATTEMPTS
from core.tests.jobs import sweep_and_run

pytestmark = pytest.mark.usefixtures("db")

LOG = [line("/a"), line("/b", 5, "/a"), line("/b.css", 5), "noise"]


def upload(client, lines=LOG, name="access.log", **fields):
    for table in fields.keys() & {"pages", "links"}:
        fields[table] = SimpleUploadedFile("table.txt", fields[table])
    logs = [SimpleUploadedFile(name, text(lines)), SimpleUploadedFile("quiet.log", b"")]
    return client.post(reverse("analytics:imports"), {"logs": logs, **fields})


def latest():
    return LogImport.objects.latest("pk")


@pytest.mark.main_flow
def test_staff_upload_a_log_and_see_what_became_of_its_lines(staff_client):
    page = upload(staff_client).url
    assert "Waiting for a worker" in staff_client.get(page).text
    job = finish(latest())
    assert (job.host, job.new, job.folder.exists()) == (SITE, 2, False)
    shown = staff_client.get(page).text
    assert all(words in shown for words in ("style sheet", "Not in the format"))
    assert "2 new, 0 already seen" in staff_client.get(reverse("analytics:imports")).text


def building(client):
    """An upload whose visits the workers are finding. Gives its page."""
    page = upload(client).url
    LogImport.run(latest().pk)
    build_site(latest().imported_site().pk)
    return page


def finish_building():
    finish_runs()
    build_site(latest().imported_site().pk)


def stop_building(client):
    client.post(reverse("analytics:cancel_import", args=[latest().pk]), {"build": ""})


def test_the_page_follows_the_build_until_it_ends(staff_client):
    page = building(staff_client)
    shown = staff_client.get(page).text
    assert "Finding the visits" in shown and 'http-equiv="refresh"' in shown
    finish_building()
    shown = staff_client.get(page).text
    assert "See the reports" in shown and 'http-equiv="refresh"' not in shown
    assert Day.objects.get().hits == 2


def test_the_page_says_why_a_build_failed(staff_client):
    page = building(staff_client)
    ledger.fail(Run.objects.get(), "The disk is full.")
    shown = staff_client.get(page).text
    assert "The disk is full." in shown and 'http-equiv="refresh"' not in shown


def test_uploading_the_same_log_again_takes_up_a_stopped_build(staff_client):
    page = building(staff_client)
    stop_building(staff_client)
    assert "It was stopped" in staff_client.get(page).text
    building(staff_client)
    finish_building()
    assert Day.objects.get().hits == 2


def test_stopping_a_build_that_has_just_ended_changes_nothing(staff_client):
    page = building(staff_client)
    finish_building()
    stop_building(staff_client)
    assert "It was stopped" not in staff_client.get(page).text


def test_a_failure_names_the_file_as_it_was_uploaded(staff_client):
    page = upload(staff_client, ["<b>hello"], name="<i>notes.txt").url
    assert finish(latest()).error.startswith("<i>notes.txt is not a log")
    shown = staff_client.get(page).text
    assert "give the log format" in shown
    assert "<b>hello" not in shown


def test_empty_files_are_called_so():
    assert "every file is empty" in import_logs(b"", host="").error
    assert import_logs(b"").status == "done"  # A quiet day, in a nightly import.


def test_a_log_that_names_no_site_asks_for_one():
    assert "Give --site" in import_logs([line(came_from=None)], host="").error


@pytest.mark.parametrize(
    "fields",
    [
        {"site": "../.."},
        {"trusted_proxies": "my proxy"},
        {"pages": b"page,words\n"},
        {"keep_query": "?p="},
        {"exclude": "admin"},
    ],
)
def test_a_bad_field_is_refused_before_anything_is_stored(staff_client, fields):
    assert upload(staff_client, **fields).context["form"].errors
    assert not LogImport.objects.exists()


def test_an_upload_may_leave_paths_out_and_keep_parameters(staff_client):
    lines = [line("/admin/a"), line("/feed/"), line("/?p=1&key=secret")]
    upload(staff_client, lines, site=SITE, exclude="/admin/, /feed/", keep_query="p, id")
    assert finish(latest()).filtered == {"excluded": 2}
    assert pages(stored()) == ["/?p=1"]


def test_a_topology_goes_where_the_builder_looks_only_if_it_can_be_read(staff_client):
    upload(staff_client, pages=b"page,words\n/a,many\n", links=b"source,target\n/a,/b\n")
    assert finish(latest()).error.startswith("The topology gives '/a' 'many' words")
    assert not log_folder(SITE).exists()
    upload(staff_client, pages=b"page,words\n/a,9\n", links=b"source,target\n/a,/b\n")
    finish(latest())
    assert (log_folder(SITE) / "topology" / "pages.csv").read_bytes() == b"page,words\n/a,9\n"


def test_cancelling_a_waiting_import_deletes_the_upload(staff_client):
    upload(staff_client)
    staff_client.post(reverse("analytics:cancel_import", args=[latest().pk]))
    job = finish(latest())
    assert (job.status, job.folder.exists(), stored()) == ("cancelled", False, [])


def test_cancelling_at_the_last_moment_leaves_nothing_counted(monkeypatch):
    job = create_import(LOG)
    with monkeypatch.context() as patch:
        patch.setattr(Staging, "finish", lambda _: cancel_import(job))
        finish(job)
    assert (job.status, job.folder.exists(), stored()) == ("cancelled", False, [])
    assert import_logs(LOG).new == 2


def test_the_sweep_takes_up_a_lost_import_but_not_for_ever():
    lost, deadly = create_import(LOG), create_import(LOG)
    LogImport.objects.filter(pk=deadly.pk).update(attempts=MAX_ATTEMPTS)
    sweep_and_run()
    statuses = dict(LogImport.objects.values_list("pk", "status"))
    assert statuses == {lost.pk: "done", deadly.pk: "failed"}


def test_a_removed_site_leaves_nothing_and_can_be_imported_anew(staff_client, analytics_folder):
    import_logs(LOG)
    site = Site.objects.get(host=SITE)
    add_day(site, NOON.date(), ["/a /b"])
    staff_client.post(reverse("analytics:remove_site", args=[site.pk]))
    assert not Site.objects.filter(host=SITE).exists()
    assert not LogImport.objects.exists()
    assert not list(analytics_folder.rglob("*.parquet")) + stored()
    assert import_logs(LOG).new == 2


def test_this_site_cannot_be_removed(staff_client):
    remove = reverse("analytics:remove_site", args=[Site.own().pk])
    assert staff_client.post(remove).status_code == 404


def test_reading_reports_does_not_allow_importing_or_removing(client, make_member):
    clerk = make_member("clerk", is_staff=True)
    clerk.user_permissions.add(Permission.objects.get(codename="view_dailyviews"))
    client.force_login(clerk)
    job, site = create_import(LOG), Site.objects.create(host=SITE)
    assert client.get(reverse("analytics:imports")).status_code == 200
    assert upload(client).status_code == 403
    assert client.post(reverse("analytics:cancel_import", args=[job.pk])).status_code == 403
    assert client.post(reverse("analytics:remove_site", args=[site.pk])).status_code == 403


def test_the_command_reports_its_counts_and_leaves_the_file(tmp_path):
    log, out = write_log(tmp_path / "access.log", LOG), io.StringIO()
    call_command("import_logs", str(log), stdout=out)
    assert "2 new" in out.getvalue()
    assert log.exists()
    assert Day.objects.get().hits == 2  # With no worker.
    with pytest.raises(CommandError, match=r"Cannot read .*absent\.log"):
        call_command("import_logs", str(tmp_path / "absent.log"))


def test_each_form_may_be_sent_twice(staff_client):
    for _time in range(2):
        upload(staff_client)
        job = finish(latest())
    assert (job.new, job.seen, pages(stored())) == (0, 2, ["/a", "/b"])

    upload(staff_client)
    cancel = reverse("analytics:cancel_import", args=[latest().pk])
    remove = reverse("analytics:remove_site", args=[Site.objects.get(host=SITE).pk])
    for step in (cancel, cancel, remove, remove):
        page = staff_client.post(step, follow=True)
        assert (page.status_code, "too late" in page.text) == (200, False)


def test_an_upload_of_blank_lines_fails_with_the_cause(staff_client):
    blank = SimpleUploadedFile("blank.gz", gzip.compress(b"\n" * 10**7) * 47)
    page = staff_client.post(reverse("analytics:imports"), {"logs": [blank]}).url
    finish(latest())
    assert "blank.gz is not a log" in staff_client.get(page).text
