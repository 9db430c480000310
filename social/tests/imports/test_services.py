from datetime import date
from decimal import Decimal

import pytest
from django.utils import timezone

from accounts.models import Member
from core.errors import Conflict
from core.jobs import MAX_ATTEMPTS, LeaseLost
from core.tests.jobs import Killed, expire_leases, sweep_and_run
from social.imports import rows, services, tasks
from social.imports.models import LibraryImport, LibraryRow
from social.reviews.services import write_review
from social.shelves import services as shelves
from social.shelves.models import Entry, Review
from social.tests.imports.helpers import goodreads

EMMA = {"Title": "Emma", "My Rating": 5, "My Review": "Handsome.", "Date Read": "2021/03/02"}
EMMA |= {"Bookshelves": "classics", "Private Notes": "secret"}


@pytest.fixture
def emma(make_book):
    return make_book("emma", title="Emma")


@pytest.fixture
def three(make_book, monkeypatch):
    monkeypatch.setattr(services, "BATCH_SIZE", 1)
    return goodreads(*(make_book(sku).title for sku in "xyz"))


def interrupt_second_row(monkeypatch, error):
    def process(row, match):
        outcome = rows.process_row(row, match)
        if row.line == 3:
            raise error
        return outcome

    monkeypatch.setattr(services, "process_row", process)


@pytest.mark.main_flow
def test_a_library_arrives_with_its_old_dates_and_without_private_notes(import_library, emma):
    job = import_library(goodreads(EMMA, EMMA | {"Title": "Absent"}), audience="followers")
    assert (job.status, job.shelved, job.waiting) == ("done", 1, 1)
    entry = Entry.objects.get()
    assert (entry.book, entry.status, entry.rating) == (emma, "read", 5)
    assert (entry.audience, entry.shelves.get().name) == ("followers", "classics")
    assert timezone.localdate(entry.changed_at) == entry.finished_on == date(2021, 3, 2)
    assert (entry.review.text, entry.review.written_at) == ("Handsome.", entry.changed_at)
    stored = [list(model.objects.values()) for model in (LibraryRow, LibraryImport, Review)]
    assert "secret" not in repr(stored)


def test_reviews_can_be_left_behind(import_library, emma):
    import_library(goodreads(EMMA, EMMA | {"Title": "Absent"}), with_reviews=False)
    assert (Review.objects.count(), LibraryRow.objects.get().review) == (0, "")


def test_the_same_file_twice_doubles_nothing(import_library, emma):
    text = goodreads(EMMA, "Absent", "Also absent")
    import_library(text)
    before = list(Entry.objects.values()), list(Review.objects.values())
    job = import_library(text)
    assert (job.shelved, job.unchanged, LibraryRow.objects.count()) == (0, 1, 2)
    assert (list(Entry.objects.values()), list(Review.objects.values())) == before


def test_a_book_since_finished_stays_finished_with_what_was_said_here(import_library, emma, ann):
    text = goodreads(EMMA | {"Exclusive Shelf": "currently-reading"})
    import_library(text)
    entry = shelves.mark_book(ann, emma, status="read", rating=Decimal(2), audience="only-me")
    write_review(ann, emma, "Less so now.")
    import_library(text)
    entry = Entry.objects.get()
    assert (entry.status, entry.finished_on) == ("read", timezone.localdate())
    assert (entry.rating, entry.audience, entry.review.text) == (2, "only-me", "Less so now.")


def test_a_later_export_finishes_a_book_but_not_one_taken_up_again(import_library, emma, ann):
    import_library(goodreads({"Title": "Emma", "Exclusive Shelf": "currently-reading"}))
    import_library(goodreads(EMMA))
    assert Entry.objects.get().status == "read"
    shelves.mark_book(ann, emma, status="reading")
    import_library(goodreads(EMMA))
    assert Entry.objects.get().status == "reading"


@pytest.mark.parametrize(("held", "chosen"), [("everyone", "only-me"), ("only-me", "everyone")])
def test_the_narrower_audience_holds(import_library, emma, ann, held, chosen):
    liked = shelves.mark_book(ann, emma, is_liked=True, audience=held)
    import_library(goodreads(EMMA), audience=chosen)
    entry = Entry.objects.get()
    assert (entry.audience, entry.rating, entry.changed_at) == ("only-me", 5, liked.changed_at)


def test_the_sweep_goes_on_where_a_killed_worker_stopped(upload, three, monkeypatch):
    job = upload(three)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        interrupt_second_row(patch, Killed)
        LibraryImport.run(job.pk)
    sweep_and_run()
    assert Entry.objects.count() == 1
    expire_leases(LibraryImport)
    sweep_and_run()
    job.refresh_from_db()
    assert (job.status, job.shelved, job.progress, Entry.objects.count()) == ("done", 3, 3, 3)


def test_an_unexpected_error_ends_the_import(import_library, three, monkeypatch):
    interrupt_second_row(monkeypatch, ValueError)
    job = import_library(three)
    assert (job.status, job.shelved, LibraryRow.objects.count()) == ("failed", 1, 0)


def test_an_import_that_keeps_killing_its_worker_is_given_up(upload, three):
    job = upload(three)
    LibraryImport.objects.update(attempts=MAX_ATTEMPTS)
    LibraryImport.run(job.pk)
    assert LibraryImport.objects.get().status == "failed"
    assert not LibraryRow.objects.exists()


def test_two_workers_shelve_each_row_once(upload, three, race, monkeypatch):
    job = upload(three)
    monkeypatch.setattr(LibraryImport, "unclaimed", LibraryImport.objects.all)
    race([lambda: LibraryImport.run(job.pk)] * 2)
    job.refresh_from_db()
    assert (job.shelved, job.progress) == (3, 3)


def test_one_import_runs_at_a_time_and_a_stopped_one_shelves_no_more(upload, three, ann):
    job = upload(three)
    with pytest.raises(Conflict, match="still running"):
        upload(three)
    services.cancel_import(ann)
    LibraryImport.run(job.pk)
    assert (Entry.objects.count(), LibraryRow.objects.count()) == (0, 0)


@pytest.mark.parametrize("end", [services.cancel_import, Member.delete])
def test_a_worker_saves_nothing_once_its_import_or_member_is_gone(upload, three, ann, end):
    job = LibraryImport.claim(upload(three).pk)
    end(ann)
    with pytest.raises(LeaseLost):
        services.run_import(job)
    assert (Entry.objects.count(), LibraryRow.objects.count()) == (0, 0)


def test_rows_that_full_shelves_refuse_are_kept(import_library, three, monkeypatch):
    monkeypatch.setattr(shelves, "MAX_BOOKS", 2)
    job = import_library(three)
    assert (job.shelved, LibraryRow.objects.get().state) == (2, "undecided")
    assert job.warnings == [[4, "Book z: Your shelves hold at most 2 books."]]


def test_kept_rows_are_bounded(import_library, monkeypatch):
    monkeypatch.setattr(services, "MAX_STORED_ROWS", 2)
    import_library(goodreads("a", "b"))
    assert import_library(goodreads("a", "b")).waiting == 2
    with pytest.raises(Conflict, match="Too many"):
        import_library(goodreads("c"))


def test_what_a_member_said_of_a_row_is_not_asked_again(import_library, emma, ann):
    text = goodreads(EMMA | {"Title": "Emma: Annotated"}, "Emma in Love")
    import_library(text)
    annotated, sequel = LibraryRow.objects.filter(state="undecided").order_by("line")
    services.choose_book(ann, annotated.pk, emma)
    services.reject_candidates(ann, sequel.pk)
    assert Entry.objects.get().review.text == "Handsome."
    assert import_library(text).unchanged == 1
    kept = LibraryRow.objects.order_by("line").values_list("state", "review")
    assert list(kept) == [("chosen", ""), ("missing", "")]


def test_a_wrong_pick_is_asked_again_once_its_book_is_off_the_shelves(import_library, emma, ann):
    text = goodreads("Emma in Love")
    import_library(text)
    services.choose_book(ann, LibraryRow.objects.get().pk, emma)
    shelves.remove_entry(ann, emma)
    import_library(text)
    assert (Entry.objects.count(), LibraryRow.objects.get().state) == (0, "undecided")


@pytest.mark.parametrize("asks", [True, False])
def test_a_book_that_the_shop_gains_is_shelved(import_library, make_book, ann, asks):
    import_library(goodreads(EMMA, "Absent"), audience="only-me")
    make_book("emma", title="Emma")
    if asks:
        LibraryImport.run(services.start_rematch(ann).pk)
    else:
        tasks.rematch_waiting_rows()
    entry = Entry.objects.get()
    assert (entry.audience, entry.changed_at.year, entry.rating) == ("only-me", 2021, 5)
    assert LibraryRow.objects.get().title == "Absent"


def test_hiding_a_whole_library_hides_the_books_that_arrive_later(import_library, make_book, ann):
    import_library(goodreads(EMMA), audience="everyone")
    shelves.set_shelf_audience(ann, "all", "only-me")
    make_book("emma", title="Emma")
    tasks.rematch_waiting_rows()
    assert Entry.objects.get().audience == "only-me"


def test_a_second_manuscripts_review_is_not_dropped_in_silence(import_library, emma):
    job = import_library(goodreads(EMMA, EMMA, EMMA | {"My Review": "Better the second time."}))
    assert Review.objects.get().text == "Handsome."
    assert LibraryRow.objects.get().review == "Better the second time."
    [[line, warning]] = job.warnings
    assert line == 4 and "the imported one is kept as a second review" in warning


def test_rows_without_an_isbn_are_never_one_book_for_that(import_library, emma):
    job = import_library(goodreads("Persuasion", "Sanditon"))
    assert (emma.isbn, job.shelved, len({row.work for row in LibraryRow.objects.all()})) == (
        "",
        0,
        2,
    )
