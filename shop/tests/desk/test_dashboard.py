from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from accounts.models import Mail
from shop.catalogue.models import Book
from shop.orders import refunds
from shop.orders.models import Order
from shop.orders.services import mark_ready
from shop.shipping.models import ShippingRate
from shop.storefront.models import PolicyPage
from shop.tax.models import TaxRate
from shop.tests.desk.helpers import select, texts, url


def test_each_waiting_order_comes_with_its_next_step(staff_client, unpaid, make_order, kim):
    to_pack, ready = make_order({kim: 3}), make_order({kim: 1})
    mark_ready(ready)
    page = staff_client.get("/admin/")
    assert select(page, "#to-pack form")[0].attributes["action"] == url(to_pack, "ready")
    assert select(page, "#ready form")[0].attributes["action"] == url(ready, "collected")
    assert select(page, "#unpaid .act")[0].attributes["href"].startswith(url(unpaid, "paid"))
    assert "3 books" in texts(page, "#to-pack li")[0]


def test_a_refund_stays_until_it_is_paid_back(staff_client, paid):
    owed = refunds.issue_refund(paid, key="k")
    refunds.mark_refund_failed(owed, error="No such card")
    assert "No such card" in texts(staff_client.get("/admin/"), "#refunds li")[0]
    refunds.mark_refund_paid(owed)
    assert not select(staff_client.get("/admin/"), "#refunds")


def test_takings_are_what_was_paid_less_what_was_refunded(staff_client, paid, make_order, kim):
    make_order({kim: 1})
    earlier = make_order({kim: 5})
    Order.objects.filter(pk=earlier.pk).update(paid_at=timezone.now() - timedelta(days=40))
    refunds.issue_refund(paid, key="k", amount=Decimal("1.50"))
    assert texts(staff_client.get("/admin/"), "#takings .figure") == ["$22.50", "$22.50"]


def test_low_stock_puts_what_sells_before_what_is_looked_at(staff_client, make_book, make_order):
    for sku in ("dull", "viewed"):
        make_book(sku, stock=1)
    make_order({make_book("sold", stock=3): 1})
    make_book("plenty", stock=3)
    make_book("unpriced", stock=0, price=None)
    make_book("hidden", stock=0, is_listed=False)
    Book.objects.filter(sku="viewed").update(popularity=9)
    page = staff_client.get("/admin/")
    assert texts(page, "#low-stock .title") == ["Book sold", "Book viewed", "Book dull"]
    everything = staff_client.get(select(page, "#low-stock h2 a")[0].attributes["href"])
    assert everything.context["cl"].result_count == 3


def test_only_mail_that_failed_is_shown(staff_client):
    Mail.objects.create(to="a@example.org", subject="Waiting")
    Mail.objects.create(to="a@example.org", subject="Stuck", error="Refused")
    assert texts(staff_client.get("/admin/"), "#mail .title") == ["Stuck"]


def test_the_checklist_goes_once_the_shop_can_sell(staff_client, set_shop, make_book, settings):
    def left():
        return len(select(staff_client.get("/admin/"), "#checklist li:not(.done)"))

    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert left() == 7
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    set_shop(address="1 Quay Street", country="IE", email="shop@example.org")
    make_book("a")
    PolicyPage.objects.create(title="Terms", slug="terms", body="Be kind.")
    assert left() == 0  # It may sell for pickup alone.
    ShippingRate.objects.create(country="*", first_book=4)
    assert left() == 2  # Nobody could pay for shipping, and no tax is set.
    TaxRate.objects.create(country="IE", percent=9)
    assert left() == 1
    set_shop(bank_details="IBAN")
    assert left() == 0


def test_the_menu_sorts_the_shop_into_sections(staff_client):
    page = staff_client.get("/admin/")
    sections = ["Selling", "Catalogue", "Publishing", "Shop settings"]
    assert texts(page, ".menu caption")[:4] == sections
    assert texts(page, ".app-shop-catalogue tbody th")[0] == "Books"
    assert "Tax rates" in texts(page, ".app-shop-settings tbody th")
