"""What to order, on simulated demand whose answer is known, and the weekly mail."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from allauth.account.models import EmailAddress
from django.utils import timezone

from accounts.models import Mail, Member
from analytics.counters.models import DailyViews, MissedSearch
from messenger.clubs.services import start_club
from messenger.notices.services import send_stock_alerts
from project.demand import forecast, queries
from project.demand.models import Reorder
from project.tasks import send_weekly_mail
from shop.alerts.services import add_alert
from shop.catalogue.models import Reason, StockMovement
from shop.catalogue.stock import adjust_stock
from shop.orders.models import Order
from shop.orders.refunds import issue_refund
from shop.orders.services import record_payment
from shop.storefront.models import Storefront
from shop.tests.editions import printed
from social.shelves.models import Audience, Entry, Status


def needed():
    return {each.edition.sku: (each.copies, each.reason) for each in forecast.what_to_order()}


@pytest.fixture
def simulated(make_book, make_order, make_member):
    """`hit` sold 3 a week for four weeks, and has been sold out for four. `slow` has plenty."""
    hit, slow = make_book("hit", stock=12, publisher="Zed"), make_book("slow", stock=9)
    now = timezone.now()
    StockMovement.objects.update(at=now - timedelta(weeks=20))
    for week in (7, 6, 5, 4):
        order = make_order({hit: 3, slow: 1})
        record_payment(order)
        Order.objects.filter(pk=order.pk).update(placed_at=now - timedelta(weeks=week))
        StockMovement.objects.filter(order_number=order.pk).update(at=now - timedelta(weeks=week))
    for number in range(10):
        member = make_member(f"m{number}")
        Entry.objects.create(member=member, book=hit, status=Status.WANTED)
        if number < 5:
            add_alert(member, printed(hit))
    DailyViews.objects.create(day=timezone.localdate(), book=hit, views=50)
    return hit


def test_four_weeks_of_sales_and_those_who_want_it_are_ordered(simulated):
    reason = "5 readers wait for it, 10 want to read it, 50 looked at it, "
    reason += "none in stock, it sells 3 a week"
    assert needed() == {"hit": (4 * 3 + 3 + 1 + 1, reason)}


def test_nothing_private_counts(make_book, make_member, staff_client):
    book = make_book("quiet", stock=0)
    for number in range(12):
        member = make_member(f"m{number}", is_private=number % 2 == 0)
        audience = Audience.EVERYONE if member.is_private else Audience.FOLLOWERS
        Entry.objects.create(member=member, book=book, status=Status.WANTED, audience=audience)
        start_club(member, name=f"Club {number}", book="quiet", is_private=not member.is_private)
    for text, people in (("zebra secrets", 2), ("yak tales", 3), ("book quiet", 9)):
        MissedSearch.objects.create(day=timezone.localdate(), text=text, raw=9, unique=people)
    assert needed() == {}
    assert re.findall(
        "<bdi>(.*?)</bdi>” was searched", staff_client.get("/analytics/stock/").text
    ) == ["yak tales"]


def test_from_an_order_list_to_what_it_earned(simulated, staff_client, make_order):
    edition = printed(simulated)
    for _twice in range(2):
        page = staff_client.post("/analytics/stock/1/save/", {edition.pk: 17}, follow=True)
    assert "changed after you opened" in page.text and Reorder.objects.count() == 1
    assert needed() == {}
    exported = staff_client.get("/analytics/stock/1.csv").getvalue().decode()
    assert exported.splitlines()[1] == "Zed,,hit,Book hit,A. Writer,,17"

    adjust_stock(edition, 10, Reason.DELIVERY, key="k", by=Member.objects.get(username="owner"))
    send_stock_alerts()
    assert not edition.alerts.exists() and queries.copies_on_the_way() == {edition.pk: 7}
    record_payment(order := make_order({simulated: 3}))
    issue_refund(order, key="k", quantities={order.lines.get().pk: 1})
    make_order({simulated: 1})  # Unpaid.
    (outcome,) = queries.outcomes()
    assert (outcome.came, outcome.sold, outcome.earned) == (10, 2, Decimal(20))
    assert "It has earned $20.00" in staff_client.get("/analytics/stock/").text


def test_pre_orders_are_ordered_once_and_count_for_their_list(
    make_book, make_order, make_member, staff_client
):
    tomorrow = timezone.localdate() + timedelta(1)
    edition = printed(book := make_book("new", stock=0, release_date=tomorrow))
    record_payment(make_order({book: 5}, member=make_member("ann")))
    Order.objects.update(placed_at=timezone.now() - timedelta(9))
    assert needed()["new"] == (5, "5 copies are pre-ordered, none in stock")
    staff_client.post("/analytics/stock/1/save/", {edition.pk: 5})
    adjust_stock(edition, 5, Reason.DELIVERY, key="k", by=Member.objects.get(username="owner"))
    book.editions.update(release_date=tomorrow - timedelta(2))
    assert (needed(), queries.outcomes()[0].earned) == ({}, 50)


def test_unpaid_orders_set_no_rate_and_one_sale_no_high_one(make_book, make_order):
    make_order({make_book("unpaid"): 5})
    record_payment(make_order({make_book("one", stock=1): 1}))
    assert {sku: copies for sku, (copies, _why) in needed().items()} == {"one": 1}


def test_an_older_page_deletes_no_later_list(simulated, staff_client):
    for address in ("1/save/", "1/delete/", "2/save/", "1/delete/"):
        staff_client.post(f"/analytics/stock/{address}", {printed(simulated).pk: 3})
    assert [outcome.reorder.number for outcome in queries.outcomes()] == [2]
    assert staff_client.get("/analytics/stock/1.csv").status_code == 404


@pytest.mark.parametrize("copies", ["-1", "many", "10001", "0"])
def test_a_bad_number_saves_no_list(simulated, staff_client, copies):
    page = staff_client.post(
        "/analytics/stock/1/save/", {printed(simulated).pk: copies}, follow=True
    )
    assert "Give " in page.text and not Reorder.objects.exists()


def test_owners_get_a_weekly_mail_unless_it_is_turned_off(simulated, make_member):
    for name, is_owner in (("boss", True), ("clerk", False)):
        member = make_member(name, is_staff=True, is_superuser=is_owner)
        EmailAddress.objects.create(
            user=member, email=f"{name}@example.org", verified=True, primary=True
        )
    MissedSearch.objects.create(
        day=timezone.localdate() - timedelta(2), text="yak", raw=4, unique=4
    )
    send_weekly_mail()
    (mail,) = Mail.objects.filter(subject__startswith="Last week")
    assert mail.to == "boss@example.org"
    assert "1. Order 17 of “Book hit”: 5 readers" in mail.body and "2. “yak” is" in mail.body
    Storefront.objects.update_or_create(
        pk=Storefront.ONLY_ROW, defaults={"sends_weekly_mail": False}
    )
    send_weekly_mail()
    assert Mail.objects.filter(subject__startswith="Last week").count() == 1
