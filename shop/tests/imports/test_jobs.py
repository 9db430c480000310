from datetime import timedelta
from functools import partial

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from core import jobs
from core.tests.jobs import Killed, expire_leases
from shop.catalogue import services as catalogue
from shop.catalogue.models import Book
from shop.imports import batches, models, services
from shop.imports.models import BookImport
from shop.tests.editions import change_books

UPLOAD = "/admin/shop/bookimport/add/"
FILE = """sku,Book Title,Stock,Shelf
a,<b>Kim</b>,1,x
b,Emma,2,x
c,Bad,-1,x
d,Ivanhoe,3,x
a,Twice,4,x
"""


@pytest.fixture(autouse=True)
def queue(monkeypatch):
    """The ids that a worker has been asked to work on."""
    asked = []
    monkeypatch.setattr(jobs.run_job, "apply_async", lambda args, **_: asked.append(args[1]))
    monkeypatch.setattr(batches, "BATCH_SIZE", 2)
    return asked


@pytest.fixture
def work(queue):
    def deliver_all():
        while queue:
            BookImport.run(queue.pop(0))
        return BookImport.objects.latest("pk")

    return deliver_all


@pytest.fixture
def previewed(staff_client, work):
    def upload(data=FILE):
        data = data if isinstance(data, bytes) else data.encode()
        staff_client.post(UPLOAD, {"file": SimpleUploadedFile("spring.csv", data)})
        return work()

    return upload


@pytest.fixture
def confirmed(previewed):
    job = previewed()
    services.confirm_import(job, lease=job.lease)
    return job


@pytest.fixture
def before_second_batch(monkeypatch):
    def interrupt(event):
        read_batches = services.read_batches

        def interrupted(*args, **options):
            monkeypatch.setattr(services, "read_batches", read_batches)
            remaining = read_batches(*args, **options)
            yield next(remaining)
            event()
            yield from remaining

        monkeypatch.setattr(services, "read_batches", interrupted)

    return interrupt


def outcome():
    job = BookImport.objects.get()
    lines = sorted(job.remarks.values_list("line", flat=True))
    return job.status, job.added, job.unchanged, job.skipped, lines


WHOLE = ("done", 3, 0, 2, [4, 6])


@pytest.mark.main_flow
def test_a_file_is_previewed_confirmed_and_imported(staff_client, previewed, work):
    assert UPLOAD in staff_client.get("/admin/shop/book/").text
    job = previewed()
    page = staff_client.get(address := job.get_absolute_url()).text
    for shown in ("To add</dt><dd>3", "Book Title", "Shelf", "&lt;b&gt;Kim", "same book as line 2"):
        assert shown in page
    assert not Book.objects.exists()
    page = staff_client.post(address, {"confirm": "", "lease": job.lease}, follow=True)
    assert "Refresh" in page.headers and "<progress" in page.text
    work()
    assert outcome() == WHOLE and Book.objects.count() == 3
    assert "Refresh" not in staff_client.get(address).headers
    assert "spring.csv" in staff_client.get("/admin/shop/bookimport/").text


def test_bad_rows_are_paged_and_downloaded(staff_client, previewed):
    job = previewed("sku,title\n" + "a,Kim\n" * 53)
    assert "Show all 52" in staff_client.get(job.get_absolute_url()).text
    page = staff_client.get(job.get_absolute_url(), {"kind": job.remarks.first().pk, "page": 2})
    assert [remark.line for remark in page.context["page"]] == [53, 54]
    lines = staff_client.get(f"/admin/shop/bookimport/{job.pk}/remarks.csv").getvalue().splitlines()
    assert (len(lines), lines[1]) == (53, b"3,Row skipped,It is the same book as line 2.,Kim")


def test_an_unusable_file_fails_under_its_own_name(staff_client, previewed):
    page = staff_client.get(previewed("a\n1\n").get_absolute_url())
    assert "spring.csv has no header row" in page.text


def test_only_the_preview_that_was_seen_is_confirmed(staff_client, previewed, work):
    job = previewed("title\nŁódź\n".encode("cp1250"))
    post = partial(staff_client.post, job.get_absolute_url(), follow=True)
    post({"encoding": "cp1250", "lease": job.lease})
    again = work()
    assert "has moved on" in post({"confirm": "", "lease": job.lease}).text
    post({"confirm": "", "lease": again.lease})
    work()
    post({"confirm": "", "lease": again.lease})
    assert work().status == "done"
    assert Book.objects.get().title == "Łódź"


@pytest.mark.parametrize("granted", [[], ["add_book"], ["change_book"]])
def test_importing_takes_both_permissions(make_member, previewed, granted):
    job, clerk = previewed(), make_member("clerk", is_staff=True)
    clerk.user_permissions.set(Permission.objects.filter(codename__in=granted))
    (client := Client()).force_login(clerk)
    for address in (UPLOAD, job.get_absolute_url(), f"/admin/shop/bookimport/{job.pk}/remarks.csv"):
        assert client.post(address, {"confirm": "", "lease": job.lease}).status_code == 403
    export = client.get("/admin/shop/bookimport/export/csv/")
    assert export.status_code == (200 if "change_book" in granted else 403)


def test_a_task_delivered_several_times_imports_once(confirmed, race):
    race([partial(BookImport.run, confirmed.pk)] * 3)
    BookImport.run(confirmed.pk)
    assert outcome() == WHOLE


def test_a_lost_message_is_sent_again(confirmed, queue, work):
    queue.clear()
    jobs.sweep_jobs()
    work()
    assert outcome() == WHOLE


def test_an_import_goes_on_without_redis(confirmed, stop_redis, work):
    stop_redis()
    work()
    assert outcome() == WHOLE


def test_a_killed_worker_is_followed_from_where_it_stopped(confirmed, work, monkeypatch):
    def save_until_killed(edits, **ledger):
        changes = save_books(edits, **ledger)
        if edits[0].sku == "d":
            raise Killed
        return changes

    save_books = catalogue.save_books
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(catalogue, "save_books", save_until_killed)
        work()
    change_books(Book.objects.filter(sku="b"), stock=0)  # Sold meanwhile.
    expire_leases(BookImport)
    jobs.sweep_jobs()
    work()
    assert outcome() == WHOLE
    assert dict(Book.objects.values_list("sku", "stock")) == {"a": 1, "b": 0, "d": 3}


def test_a_worker_that_was_only_slow_yields_to_its_successor(confirmed, work, before_second_batch):
    before_second_batch(lambda: (expire_leases(BookImport), BookImport.run(confirmed.pk)))
    work()
    assert outcome() == WHOLE


def test_a_file_that_kills_every_worker_is_given_up(confirmed, monkeypatch):
    def die(*_):
        raise Killed

    monkeypatch.setattr(services, "open_catalogue", die)
    for _ in range(jobs.MAX_ATTEMPTS):
        with pytest.raises(Killed):
            BookImport.run(confirmed.pk)
        expire_leases(BookImport)
    BookImport.run(confirmed.pk)
    assert BookImport.objects.get().status == "failed"


def test_nothing_is_saved_after_a_cancel(confirmed, staff_client, work, before_second_batch):
    address = confirmed.get_absolute_url()
    before_second_batch(lambda: staff_client.post(address, {"cancel": ""}))
    work()
    assert outcome() == ("cancelled", 2, 0, 0, []) and Book.objects.count() == 2
    assert "up to line 3 are saved" in staff_client.get(address).text


def test_old_files_and_records_are_deleted_but_not_those_in_use(confirmed, previewed, monkeypatch):
    forgotten = previewed()
    BookImport.objects.filter(pk=confirmed.pk).update(status="working")
    exists = forgotten.file.storage.exists
    jobs.sweep_jobs()
    assert exists(forgotten.file.name)
    monkeypatch.setattr(models, "FILE_LIFETIME", timedelta(0))
    monkeypatch.setattr(models, "RECORD_LIFETIME", timedelta(0))
    jobs.sweep_jobs()
    assert not exists(forgotten.file.name) and exists(confirmed.file.name)
    assert BookImport.objects.get() == confirmed


@pytest.mark.parametrize("is_export", [True, False])
def test_sales_made_while_the_preview_is_open_stand(
    staff_client, previewed, work, make_book, make_order, is_export
):
    book = make_book("a")
    export = staff_client.get("/admin/shop/bookimport/export/csv/").getvalue()
    job = previewed(export.replace(b",5,yes", b",8,yes") if is_export else "sku,stock\na,8\n")
    assert str(job.remarks.get()) == "a: stock 5 → 8"
    make_order({book: 2})
    services.confirm_import(job, lease=job.lease)
    assert "a: stock 3 → 6" in str(work().remarks.get(outcome="changed"))
    assert Book.objects.get().stock == 6


def test_confirming_or_cancelling_again_is_no_error(staff_client, previewed):
    for button in ("confirm", "cancel"):
        job = previewed()
        for _ in range(2):
            page = staff_client.post(job.get_absolute_url(), {button: "", "lease": 1}, follow=True)
            assert not list(page.context["messages"])


def test_a_file_previewed_before_a_change_of_currency_is_not_imported(previewed, work, set_shop):
    job = previewed("title,price\nKim,9\n")
    set_shop(currency="JPY")
    services.confirm_import(job, lease=job.lease)
    assert "currency has changed" in work().error and not Book.objects.exists()


def test_changes_are_shown_old_beside_new_and_worst_first(staff_client, previewed, make_book):
    rows = [
        "Book 0,11,5,yes",
        "Book 1,10,5,yes",
        "Other,10,5,yes",
        "Book 3,5,5,yes",
        "Book 4,10,1,yes",
    ]
    for sku in "01234":
        make_book(sku, is_listed=sku != "1")
    file = "".join(f"{sku},{row}\n" for sku, row in enumerate(rows))
    page = staff_client.get(previewed(f"sku,title,price,stock,listed\n{file}").get_absolute_url())
    assert [(group.kind, str(remarks[0])) for group, remarks in page.context["groups"]] == [
        ("The stock goes down", "4: stock 5 → 1"),
        ("A price changes by a third or more", "3: price 10.00 → 5.00"),
        ("The title is replaced", "2: title Book 2 → Other"),
        ("The book becomes public", "1: listed no → yes"),
        ("Other changes", "0: price 10.00 → 11.00"),
    ]
    assert 'Book 2</td><td dir="auto"><strong>Other' in page.text


def test_it_asks_whether_a_quantity_is_a_delivery(staff_client, previewed, work, make_book):
    make_book("a")
    job = previewed("SKU,Title,Qty\na,BOOK A (THE),3\n")
    post = partial(staff_client.post, job.get_absolute_url(), follow=True)
    page = staff_client.get(job.get_absolute_url()).text
    assert "a count or a delivery?" in page and 'name="confirm"' not in page
    post({"stock_mode": "set", "lease": job.lease})
    # Another choice beside the button to import is checked first, and is not ignored.
    assert (
        "Nothing is saved yet"
        in post({"confirm": "", "stock_mode": "add", "lease": work().lease}).text
    )
    post({"confirm": "", "stock_mode": "add", "lease": work().lease})
    work()
    assert Book.objects.values_list("title", "stock").get() == ("Book a", 8)


def test_the_owner_says_which_column_is_which_once(staff_client, previewed, work):
    job = previewed("Titel;Preis;;Regal\nKim;7,50;x;3\n")
    post = partial(staff_client.post, job.get_absolute_url(), follow=True)
    assert "Which column is which?" in staff_client.get(job.get_absolute_url()).text
    assert (
        "cannot feed" in post({"lease": job.lease, "column-0": "title", "column-1": "title"}).text
    )
    post({"lease": job.lease, "column-0": "title", "column-1": "price"})
    page = post({"confirm": "", "lease": work().lease, "column-0": "title", "column-1": "price"})
    assert work().added == 1 and "Columns not used: (column 3), Regal" in page.text
    assert previewed("Titel;Preis;;Regal\nEmma;5;x;3\n").preview["rows"][0][2:] == ["Emma", "5.00"]


def test_undoing_new_books_takes_the_permission_to_delete(
    confirmed, work, make_member, staff_client
):
    address, clerk = work().get_absolute_url(), make_member("clerk", is_staff=True)
    clerk.user_permissions.set(Permission.objects.filter(codename__in=["add_book", "change_book"]))
    (client := Client()).force_login(clerk)
    assert client.post(address, {"undo": ""}).status_code == 403
    for _click in range(2):
        assert not list(staff_client.post(address, {"undo": ""}, follow=True).context["messages"])
    work()
    assert "has been undone" in staff_client.get(address).text and not Book.objects.exists()


def test_a_worker_does_not_go_on_with_a_command_that_was_killed(run, work, before_second_batch):
    def die():
        raise Killed

    before_second_batch(die)
    with pytest.raises(Killed):
        run(FILE)
    expire_leases(BookImport)
    jobs.sweep_jobs()
    assert "interrupted" in work().error and work().can_be_undone


def test_a_preview_from_before_another_import_is_made_again(staff_client, previewed, work, run):
    job = previewed("sku,title,price\na,Kim,5\n")
    run("sku,title,price\na,Kim,20\n")
    page = staff_client.post(
        job.get_absolute_url(), {"confirm": "", "lease": job.lease}, follow=True
    )
    work()
    assert "Another import has run" in page.text and Book.objects.get().from_price == 20
    assert "A price changes by a third" in staff_client.get(job.get_absolute_url()).text


def test_a_choice_that_cannot_be_taken_is_marked_and_kept(staff_client, previewed):
    job = previewed("sku,One,Two\na,Kim,Emma\n")
    chosen = {"lease": job.lease, "column-1": "title", "column-2": "title"}
    page = staff_client.post(job.get_absolute_url(), chosen).text
    assert "Two columns cannot" in page and page.count('"title" selected>Title') == 2


def test_a_delivery_that_comes_twice_is_pointed_out(run, make_book):
    make_book("a")
    said = [run("sku,qty\na,2\n", "--stock", "add") for _time in range(2)]
    assert ["same delivery" in text for text in said] == [False, True]


def test_the_page_of_an_import_names_those_that_came_later(staff_client, run):
    assert "hidden from shoppers: 1." in run("sku,title,listed\na,Kim,no\n")
    run("sku,price\na,5\n")
    first, second = (job.get_absolute_url() for job in BookImport.objects.order_by("pk"))
    assert f'href="{second}"' in staff_client.get(first).text
    assert "came later" not in staff_client.get(second).text
