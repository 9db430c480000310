from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Mail, Member
from messenger.inbox.queries import waiting_deliveries
from messenger.subscriptions.models import Subscription
from messenger.subscriptions.services import subscribe, unsubscribe
from messenger.tasks import announce_chapters
from shop.catalogue.edits import Edit
from shop.catalogue.models import Author
from shop.catalogue.services import delete_books, merge_labels, save_books
from shop.chapters.models import Chapter


def heard(member):
    announce_chapters()
    return list(member.notices.filter(kind="chapter").order_by("pk").values_list("text", flat=True))


def set_listed(book, is_listed):
    save_books([Edit(book.sku, {"is_listed": is_listed})])


@pytest.mark.main_flow
def test_subscriber_of_book_and_author_hears_once(serial, author, ann, bob, publish, confirm):
    subscribe(confirm(ann), serial)
    subscribe(ann, author, by_email=True)
    publish(serial)
    assert heard(ann) == heard(ann) == ["New in “Tides”: Ebb"]
    assert ann.notices.get().url == "/books/tides/read/2/"
    assert len(waiting_deliveries(ann)) == 1
    assert [mail.to for mail in Mail.objects.all()] == ["ann@example.org"]
    assert heard(bob) == []
    assert not Chapter.objects.filter(is_announced=False).exists()


def test_scheduled_chapter_waits_for_its_time_and_a_draft_for_ever(
    serial, ann, publish, monkeypatch
):
    subscribe(ann, serial)
    tomorrow = timezone.now() + timedelta(days=1)
    publish(serial, "Draft", publish_at=None)
    publish(serial, publish_at=tomorrow)
    assert heard(ann) == []
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    assert heard(ann) == ["New in “Tides”: Ebb"]


def test_chapter_corrected_withdrawn_and_published_again_is_not_news(serial, ann, publish):
    subscribe(ann, serial)
    chapter = publish(serial)
    assert len(heard(ann)) == 1
    for publish_at in (None, timezone.now()):
        chapter.title, chapter.publish_at = "Ebb, corrected", publish_at
        chapter.save()  # From before the announcement, as a form left open would be.
        assert len(heard(ann)) == 1
    assert Chapter.objects.get(pk=chapter.pk).is_announced


def test_forty_chapters_make_one_notice_and_one_mail(serial, ann, publish, confirm):
    subscribe(confirm(ann), serial, by_email=True)
    for n in range(40):
        publish(serial, f"Wave {n}")
    assert heard(ann) == ["40 new chapters in “Tides”, beginning with “Wave 0”"]
    body = Mail.objects.get().body
    assert body.count("/books/tides/read/") == 10
    assert "And 30 more." in body


def test_each_hears_only_of_what_came_after_they_subscribed(serial, author, ann, bob, publish):
    subscribe(ann, serial)
    publish(serial, "Ebb")
    subscribe(bob, author)
    subscribe(ann, author)
    subscribe(ann, serial, by_email=True)
    publish(serial, "Flood")
    assert heard(ann) == ["2 new chapters in “Tides”, beginning with “Ebb”"]
    assert heard(bob) == ["New in “Tides”: Flood"]


def test_chapter_dated_in_the_past_is_still_news(serial, ann, publish):
    subscribe(ann, serial)
    publish(serial, publish_at=timezone.now() - timedelta(days=7))
    assert heard(ann) == ["New in “Tides”: Ebb"]


def test_those_who_left_or_were_deactivated_hear_nothing(serial, ann, bob, publish):
    subscribe(ann, serial)
    subscribe(bob, serial)
    publish(serial)
    unsubscribe(ann, serial)
    Member.objects.filter(pk=bob.pk).update(is_active=False)
    assert heard(ann) == heard(bob) == []


def test_only_buyers_hear_of_an_unlisted_book(serial, ann, bob, publish, buy_ebook, make_order):
    subscribe(ann, serial)
    subscribe(bob, serial)
    buy_ebook(ann, serial)
    make_order({}, ebooks=[serial], member=bob)  # Not paid for.
    set_listed(serial, False)
    publish(serial)
    assert heard(ann) == ["New in “Tides”: Ebb"]
    assert heard(bob) == []


def test_book_prepared_unlisted_is_announced_when_listed(author, ann, make_manuscript):
    subscribe(ann, author)
    book = make_manuscript("salt", title="Salt", authors="Bo Lee; Ida Marsh", is_listed=False).book
    assert heard(ann) == []
    set_listed(book, True)
    assert heard(ann) == ["3 new chapters in “Salt”, beginning with “Chapter 1”"]


def test_subscriptions_survive_merging_authors(author, ann, bob, make_manuscript, publish):
    salt, rope = (make_manuscript(sku, title=sku, authors=f"I. {sku}").book for sku in ("a", "b"))
    subscribe(ann, author)
    subscribe(ann, salt.authors.get(), by_email=True)
    subscribe(bob, salt.authors.get())
    subscribe(bob, rope.authors.get())
    merge_labels(author, Author.objects.values_list("pk", flat=True))
    assert set(Subscription.objects.values_list("member", "author", "by_email")) == {
        (ann.pk, author.pk, True),
        (bob.pk, author.pk, False),
    }
    announce_chapters()
    before = heard(bob)
    publish(rope)
    assert heard(bob) == [*before, "New in “b”: Ebb"]


def test_author_removed_with_their_last_book_takes_subscriptions_along(
    serial, author, ann, publish
):
    subscribe(ann, author)
    subscribe(ann, serial)
    publish(serial)
    assert len(heard(ann)) == 1
    publish(serial, "Flood")
    delete_books([serial.pk])
    assert len(heard(ann)) == 1
    assert not Author.objects.exists()
    assert not Subscription.objects.exists()


def test_notices_are_stored_while_redis_is_down(serial, ann, publish, confirm, stop_redis):
    subscribe(confirm(ann), serial, by_email=True)
    publish(serial)
    stop_redis()
    assert heard(ann) == ["New in “Tides”: Ebb"]
    assert Mail.objects.count() == 1
