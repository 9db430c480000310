import pytest
from allauth.account.models import EmailAddress

from accounts.models import Mail
from core.errors import Conflict, Refusal
from core.outbox import deliver_events
from core.tests.outbox import dying_after_the_commit
from messenger.tasks import send_stock_alerts
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import delete_books, save_books
from shop.catalogue.stock import adjust_stock
from shop.chapters.services import add_chapter
from shop.desk.queries import QUEUES
from shop.orders import refunds, services
from shop.orders.preorders import release_ebooks
from shop.tests.editions import change_books, ebook, ledger, printed, stock


@pytest.fixture
def coming(make_book, next_month, shipping_shop):
    return make_book("a", stock=0, release_date=next_month, preorder_limit=5)


@pytest.fixture
def deliver(make_member):
    clerk, keys = make_member("clerk"), iter(range(99))
    return lambda book, count: adjust_stock(
        printed(book), count, "delivery", key=str(next(keys)), by=clerk
    )


def queue(name):
    return list(QUEUES[name].orders())


def test_a_forthcoming_book_is_not_sold_out(coming, client):
    assert "Pre-order" in client.get("/books/").text
    assert "Sold out" not in client.get("/books/a/").text


@pytest.mark.main_flow
def test_preorders_wait_and_are_filled_oldest_first(coming, make_order, ann, bob, deliver):
    first, second = make_order({coming: 2}, member=ann), make_order({coming: 2}, member=bob)
    assert (queue("preorders"), queue("to-pack")) == ([first, second], [])
    with pytest.raises(Conflict, match="Pre-ordered"):
        services.mark_collected(first)
    deliver(coming, 3)
    assert (queue("preorders"), queue("to-pack"), stock("a")) == ([second], [first], 0)
    assert (
        ann.notices.get().text == f"Your pre-order {first.pk} has arrived."
        and not bob.notices.exists()
    )
    deliver(coming, 3)
    assert ledger("a") == [
        (3, "delivery"),
        (-2, "sale"),
        (-1, "sale"),
        (3, "delivery"),
        (-1, "sale"),
    ]
    assert Mail.objects.filter(subject__contains="has arrived").count() == 2


def test_the_limit_holds_in_a_race_and_a_cancellation_frees_it(
    coming, make_order, make_member, race
):
    buyers = [make_member(f"m{n}") for n in range(4)]
    results = race([lambda m=m: make_order({coming: 2}, member=m) for m in buyers])
    placed = [each for each in results if not isinstance(each, Refusal)]
    assert len(placed) == 2 and printed(coming).orderable == 1
    services.cancel_order(placed[0])
    assert (printed(coming).orderable, ledger("a")) == (3, [])


def test_a_delivery_does_not_raise_the_limit(coming, make_order, ann, deliver):
    make_order({coming: 5}, member=ann)
    deliver(coming, 5)
    assert Book.objects.get().availability == "coming"
    with pytest.raises(Conflict, match="No more"):
        make_order({coming: 1}, member=ann)


def test_a_cancelled_orders_copy_goes_to_the_next_in_line(coming, make_order, ann, bob, deliver):
    first, second = make_order({coming: 1}, member=ann), make_order({coming: 1}, member=bob)
    deliver(coming, 1)
    services.cancel_order(first)
    assert (queue("to-pack"), stock("a")) == ([second], 0)


def test_refunding_what_is_awaited_lets_the_rest_go(coming, make_book, make_order, ann):
    order = make_order({coming: 1, make_book("b"): 1}, member=ann, payment="bank-transfer")
    services.record_payment(order)
    refunds.issue_refund(order, key="k", quantities={order.lines.get(sku="a").pk: 1})
    assert (queue("to-pack"), ledger("a"), printed(coming).orderable) == ([order], [], 5)


def test_paying_at_the_shop_starts_its_clock_on_arrival(coming, make_order, ann, deliver, travel):
    with pytest.raises(Conflict, match="sign in"):
        make_order({coming: 1})
    order = make_order({coming: 1}, member=ann)
    travel(days=40)
    services.expire_overdue_orders()
    deliver(coming, 1)
    assert queue("to-pack") == [order]
    travel(days=8)
    services.expire_overdue_orders()
    assert (queue("to-pack"), stock("a")) == ([], 1)


def test_a_late_payment_joins_the_queue_again(coming, make_order, travel):
    order = make_order({coming: 2}, payment="bank-transfer")
    travel(days=4)
    services.expire_overdue_orders()
    assert (queue("preorders"), printed(coming).orderable) == ([], 5)
    services.record_payment(order)
    assert (queue("preorders"), printed(coming).orderable) == ([order], 3)


def test_a_crash_after_a_delivery_loses_no_preorder(coming, make_order, ann, deliver):
    order = make_order({coming: 1}, member=ann)
    with dying_after_the_commit():
        deliver(coming, 1)
    assert (queue("preorders"), stock("a")) == ([order], 0)
    deliver_events()
    assert queue("to-pack") == [order]


def test_an_awaited_book_cannot_be_deleted(coming, make_order, ann):
    make_order({coming: 1}, member=ann)
    with pytest.raises(Conflict, match="waits for it"):
        delete_books([coming.pk])


def test_an_ebook_opens_on_its_release_day(
    make_manuscript, buy_ebook, ann, api, next_month, travel
):
    book = make_manuscript("a").book
    save_books([Edit(ebook(book).sku, {"release_date": next_month})])
    order, call = buy_ebook(ann, book), api(ann)

    def statuses():
        release_ebooks()
        return [
            call("GET", path).status_code for path in ("/books/a/chapters/2", "/library/a/download")
        ]

    assert (
        200 not in statuses() and services.buyer_may_cancel(order) and queue("preorders") == [order]
    )
    travel(days=30)
    assert statuses() == statuses() == [200, 200]
    order.refresh_from_db()
    assert (
        order.status == "delivered" and Mail.objects.filter(subject__contains="is out").count() == 1
    )


def test_a_later_release_date_closes_no_ebook(make_manuscript, buy_ebook, ann, api, next_month):
    buy_ebook(ann, book := make_manuscript("a").book)
    save_books([Edit(ebook(book).sku, {"release_date": next_month})])
    assert api(ann)("GET", "/books/a/chapters/2").status_code == 200


def test_an_alert_is_sent_once_and_only_for_copies_that_can_be_bought(
    coming, make_order, ann, bob, client, deliver, race
):
    make_order({coming: 5}, member=bob)
    EmailAddress.objects.create(user=ann, email="ann@example.org", primary=True, verified=True)
    client.force_login(ann)
    assert "Tell me when it is here" in client.get("/books/a/").text
    assert "Do not tell me" in client.post("/books/a/alert/", follow=True).text
    deliver(coming, 5)
    send_stock_alerts()
    assert not ann.notices.exists()
    deliver(coming, 1)
    race([send_stock_alerts] * 3)
    assert ann.notices.get().text == "“Book a” is in stock."
    assert "/books/a/" in Mail.objects.get(to="ann@example.org").body


def test_an_alert_can_be_withdrawn(make_book, ann, api):
    make_book("a", stock=0)
    assert api(ann)("PUT", "/alerts/a").status_code == 204
    assert [alert["sku"] for alert in api(ann)("GET", "/alerts").json()["items"]] == ["a"]
    api(ann)("DELETE", "/alerts/a")
    change_books(stock=1)
    send_stock_alerts()
    assert not ann.notices.exists() and api(ann)("PUT", "/alerts/a").status_code == 409


def test_a_draft_releases_no_ebook(make_book, buy_ebook, ann, next_month, travel, shipping_shop):
    book = make_book("a", ebook_price=4, release_date=next_month)
    order = buy_ebook(ann, book)
    add_chapter(book, title="Draft", clean_html="<p>Soon.</p>", publish_at=None)
    travel(days=40)
    release_ebooks()
    assert order.lines.get().awaited == 1
