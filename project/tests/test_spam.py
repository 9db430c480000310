"""A surge shows on the first screen, and one step clears it up."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Member
from core.tests.browser_forms import form_in, open_form
from messenger.conversations.models import Message
from messenger.conversations.services import send_message
from shop.catalogue.models import Book
from shop.orders.models import Order
from social.graph.services import follow_member
from social.reviews.services import write_review
from social.shelves.models import Review

MEMBERS, SURGE = "/admin/accounts/member/", "/admin/accounts/member/surge/"


@pytest.fixture
def book(make_book):
    return make_book("a", stock=500)


@pytest.fixture
def sign_up(make_member):
    def many(count, prefix="spam", **fields):
        return [make_member(f"{prefix}{n}", is_confirmed=False, **fields) for n in range(count)]

    return many


def usernames():
    return set(Member.objects.values_list("username", flat=True))


def test_one_step_removes_the_accounts_their_posts_and_the_holds(
    staff_client, sign_up, ann, book, make_order, drift
):
    spammers = sign_up(12)
    for member in spammers:
        write_review(member, book, "Buy pills")
        follow_member(member, ann)
        send_message(sender=member, recipient=ann, text="Buy pills", key="k")
    make_order({book: 10}, member=spammers[0], email="one@example.org")
    make_order({book: 10}, email="two@example.org")
    honest = make_order({book: 1}, member=ann)
    first_screen = staff_client.get("/admin/").text
    assert "12 accounts have signed up" in first_screen and "hold 20 books" in first_screen

    said = staff_client.post(SURGE, open_form(staff_client, SURGE), follow=True).text
    assert "Accounts removed: 12. Orders cancelled: 2." in said and 'id="surge"' not in said
    assert usernames() == {"ann", "owner"}
    assert not Review.objects.exists() and not Message.objects.filter(text="Buy pills").exists()
    assert list(Order.objects.exclude(status="cancelled")) == [honest]
    assert Book.objects.get().stock == 499
    assert drift() == []


def test_those_who_are_ticked_confirmed_meanwhile_or_new_stay(staff_client, sign_up):
    ticked, confirmed, *_others = sign_up(12)
    form = open_form(staff_client, SURGE) | {"keep_member": ticked.pk}
    staff_client.post(MEMBERS, {"action": "confirm", "_selected_action": confirmed.pk})
    sign_up(1, "late")
    staff_client.post(SURGE, form)
    assert usernames() == {"spam0", "spam1", "late0", "owner"}


def test_a_shops_usual_sign_ups_are_no_surge(staff_client, sign_up):
    sign_up(50, "earlier", date_joined=timezone.now() - timedelta(days=10))
    sign_up(14)
    assert 'id="surge"' not in staff_client.get("/admin/").text
    sign_up(1, "more")
    assert 'id="surge"' in staff_client.get("/admin/").text


def test_members_are_found_by_join_date_and_address_and_removed_at_once(staff_client, make_member):
    week_ago = timezone.now() - timedelta(days=7)
    make_member("old", email="old@example.org", date_joined=week_ago - timedelta(days=1))
    make_member("clerk", email="clerk@example.org", is_staff=True)
    spammers = [make_member(f"spam{n}", email=f"{n}@example.org") for n in range(3)]
    listed = f"{MEMBERS}?address=unconfirmed&date_joined__gte={week_ago:%Y-%m-%d}T23:59:59Z"
    chosen = {"action": "remove_spam", "select_across": 1, "_selected_action": spammers[0].pk}
    question = staff_client.post(listed, chosen | {"index": 0})
    assert "Remove 3 accounts" in question.text and len(usernames()) == 6
    staff_client.post(listed, form_in(question))
    assert usernames() == {"old", "clerk", "owner"}


def test_what_was_shown_is_removed_though_it_is_no_longer_a_surge(staff_client, sign_up):
    confirmed, *_others = sign_up(10)
    form = open_form(staff_client, SURGE)
    staff_client.post(MEMBERS, {"action": "confirm", "_selected_action": confirmed.pk})
    staff_client.post(SURGE, form)
    assert usernames() == {"spam0", "owner"}


def test_an_honest_newcomer_can_be_told_from_hundreds_and_kept(staff_client, stranger, ann, book):
    Member.objects.bulk_create(Member(username=f"spam{n}", is_confirmed=False) for n in range(450))
    spammer = Member.objects.get(username="spam449")
    write_review(spammer, book, "Buy pills")
    send_message(sender=spammer, recipient=ann, text="Buy pills", key="k")
    page = staff_client.get(SURGE).text
    rows = [row for row in page.split("<li>") if 'name="keep_member"' in row]
    assert len(rows) == 451 and "Buy pills" not in page
    assert "@stranger" in rows[0] and "0 reviews · 0 messages" in rows[0]
    assert "1 review · 1 message" in rows[-1]
