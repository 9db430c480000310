"""A large sales export is written by a worker."""

import errno
import io
from datetime import date
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from core.tests.jobs import Killed, expire_leases, sweep_and_run
from project.backups.files import FOLDERS
from project.settings import EXPORTS_FOLDER, HOME
from shop.desk import sales, services
from shop.desk.models import EXPORT_LIFETIME, SalesExport
from shop.tests.desk.helpers import said
from shop.tests.desk.test_sales import ALWAYS, SALES

DAYS = sales.DateRange(date(2000, 1, 1), date(2999, 12, 31))


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    settings.EXPORTS_FOLDER = tmp_path / "exports"
    return settings.EXPORTS_FOLDER


@pytest.fixture
def start(staff_client, paid, monkeypatch):
    monkeypatch.setattr(services, "MAX_DIRECT_EXPORT", 0)
    return lambda **asked: staff_client.post(SALES, ALWAYS | asked).url


def test_an_export_up_to_the_limit_downloads_at_once(staff_client, paid, monkeypatch):
    monkeypatch.setattr(services, "MAX_DIRECT_EXPORT", 1)
    assert b",sale," in staff_client.post(SALES, ALWAYS).getvalue()
    assert not SalesExport.objects.exists()


@pytest.mark.main_flow
def test_the_page_goes_from_progress_to_a_private_file(staff_client, start):
    url = start()
    page = staff_client.get(url)
    assert "Waiting for a worker" in page.text and page["Refresh"]
    assert staff_client.get(f"{url}download/").url == url
    sweep_and_run()
    page = staff_client.get(url)
    assert f"{url}download/" in page.text and "Refresh" not in page
    assert url in staff_client.get(SALES).text
    file = staff_client.get(f"{url}download/")
    assert "sales-by-order-2000-01-01-to-2999-12-31.csv" in file["Content-Disposition"]
    assert "no-store" in file["Cache-Control"] and b",sale," in file.getvalue()
    assert SalesExport.objects.get().file.stat().st_mode & 0o077 == 0
    assert "ended already" in said(staff_client.post(url, follow=True))


@pytest.mark.parametrize("format", ["csv", "xlsx"])
@pytest.mark.parametrize("by", sales.LAYOUTS)
def test_the_job_the_page_and_the_command_write_the_same(
    staff_client, start, monkeypatch, tmp_path, by, format
):
    def content(data):
        if format == "csv":
            return data
        with ZipFile(io.BytesIO(data)) as workbook:  # All but the time when it was made.
            return {n: workbook.read(n) for n in workbook.namelist() if n != "docProps/core.xml"}

    url = start(by=by, format=format)
    sweep_and_run()
    by_job = staff_client.get(f"{url}download/").getvalue()
    monkeypatch.setattr(services, "MAX_DIRECT_EXPORT", 10)
    direct = staff_client.post(SALES, ALWAYS | {"by": by, "format": format}).getvalue()
    call_command(
        "export_sales", file := tmp_path / f"a.{format}", f"--by={by}", "--from=2000-01-01"
    )
    assert content(by_job) == content(direct) == content(file.read_bytes())


def test_a_link_starts_no_job(staff_client, start):
    page = staff_client.get(SALES, ALWAYS)
    assert "This export is large" in said(page) and 'value="2999-12-31"' in page.text
    assert not SalesExport.objects.exists()


def test_a_double_click_makes_one_job(start, ann, race):
    assert start() == start() != start(by="line")
    race([lambda: services.start_export(ann, DAYS, "order", "csv")] * 2)
    assert SalesExport.objects.filter(requested_by=ann).count() == 1


def test_it_takes_the_permission_to_see_sales(start, desk, assistant):
    url = start()
    sweep_and_run()
    for address in (url, f"{url}download/"):
        assert desk.get(address).status_code == desk.post(url).status_code == 403
        assert "login" in Client().get(address).url
    assistant.user_permissions.add(Permission.objects.get(codename="view_sales"))
    assert b",sale," in desk.get(f"{url}download/").getvalue()


def test_cancelling_stops_the_worker_and_leaves_no_file(staff_client, start, folder, monkeypatch):
    url, read_entries = start(by="country"), sales.read_entries

    def cancel_then_read(*args, **kwargs):
        staff_client.post(url)
        return read_entries(*args, **kwargs)

    monkeypatch.setattr(sales, "read_entries", cancel_then_read)
    SalesExport.run(SalesExport.objects.get().pk)
    assert not SalesExport.objects.get().file.exists()
    assert "was cancelled" in staff_client.post(url, follow=True).text
    sweep_and_run()
    assert not any(folder.iterdir())


def test_another_worker_finishes_it_after_a_crash(start, monkeypatch):
    def die(_folder):
        raise Killed

    start()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(services, "require_room", die)
        SalesExport.run(SalesExport.objects.get().pk)
    expire_leases(SalesExport)
    sweep_and_run()
    assert SalesExport.objects.get().file.read_text().count(",sale,") == 1


def test_a_full_disk_is_explained(staff_client, start, folder, monkeypatch):
    def refuse(_folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(services, "require_room", refuse)
    url = start()
    sweep_and_run()
    assert "No space left" in staff_client.get(url).text
    assert not any(folder.iterdir())


def test_the_file_and_its_row_go_after_a_day(staff_client, start, folder):
    url = start()
    sweep_and_run()
    assert SalesExport.objects.get().is_ready
    SalesExport.objects.update(requested_at=timezone.now() - EXPORT_LIFETIME)
    assert staff_client.get(f"{url}download/").status_code == 404
    sweep_and_run()
    assert not SalesExport.objects.exists() and not any(folder.iterdir())


def test_backups_leave_the_file_out_and_its_page_says_that_it_is_gone(staff_client, start):
    assert EXPORTS_FOLDER.relative_to(HOME.shared).parts[0] not in FOLDERS
    url = start()
    sweep_and_run()
    SalesExport.objects.get().file.unlink()
    assert "no longer here" in staff_client.get(f"{url}download/", follow=True).text
