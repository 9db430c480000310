"""Fixtures for every app's tests. They run on a real private MariaDB (or SQLite) and Redis."""

import gc
import json
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partialmethod
from io import BytesIO
from pathlib import Path
from threading import Barrier

import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from accounts import tokens
from accounts.models import Member
from accounts.tests.helpers import reauthenticated
from analytics.logs import collector
from analytics.logs.sender import sender
from core import hold
from core.cache import versions
from core.errors import Refusal
from core.redis import circuit_breaker, repair
from core.redis.client import redis
from project.launcher.servers import PrivateMariaDB, PrivateRedis, ensure_running, private_servers
from project.launcher.service import stop
from project.tasks import repair_site
from project.tests import homes
from shop.cart.cart import Cart
from shop.catalogue.edits import Edit
from shop.catalogue.names import read_authors, read_name, read_tags
from shop.catalogue.services import save_books
from shop.chapters.models import Manuscript
from shop.chapters.services import add_chapter
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.orders.addresses import Address
from shop.orders.models import Delivery, Payment
from shop.orders.services import record_payment
from shop.shipping.models import ShippingRate
from shop.storefront.models import Storefront
from shop.storefront.queries import invalidate_shop_details
from shop.tests.editions import ebook, printed

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BERLIN = Address("Unter den Linden 8", "Berlin", "", "10117", "DE")
MADE_BY_MIGRATING = {"auth_permission", "django_content_type"}


@pytest.fixture(scope="session")
def servers():
    home = django_settings.HOME
    homes.copy_part("mysql" if home.has_private_mysql else home.sqlite_file.name, home.path)
    with private_servers(home):
        yield


@pytest.fixture(scope="session")
def django_db_setup(servers):
    """In place of pytest-django's, which would migrate a new database for each run."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a site go to one worker, so that it starts once. The slow ones go first."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition(".")[0]))
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    # The demo site's tests take longest, and one worker has them all.
    items.sort(key=lambda item: ("site" not in item.fixturenames, item.path not in slow_files))


def pytest_collection_finish():
    # The imported modules last for the whole run, so the garbage collector need not visit them.
    gc.freeze()


@pytest.fixture(autouse=True)
def clients_are_browsers(monkeypatch):
    """A request that names no browser is not counted."""
    monkeypatch.setattr(Client, "__init__", partialmethod(Client.__init__, HTTP_USER_AGENT=BROWSER))


def empty_stores():
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    in_use = (f"SELECT '{t}' WHERE EXISTS (SELECT 1 FROM {t})" for t in tables - MADE_BY_MIGRATING)
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(in_use))
        for (table,) in cursor.fetchall():
            cursor.execute(f"DELETE FROM {table}")
    sender.reset()
    hold.release()
    shutil.rmtree(django_settings.MODEL_FOLDER, ignore_errors=True)
    circuit_breaker.probe.wait()
    repair.repair_request.wait()
    redis().flushall()
    versions._failed_at = None


@pytest.fixture
def db(django_db_setup, django_db_blocker):
    """An empty database and Redis, with real commits: locks and after-commit writes all run."""
    with django_db_blocker.unblock():
        empty_stores()
        yield
        connections.close_all()


def outage(server):
    def start_again():
        ensure_running(server.home, [server])

    def stop_now():
        stop([server])
        return start_again

    yield stop_now
    start_again()


@pytest.fixture
def stop_redis(db):
    """Call it to stop the real Redis. It returns a function that starts it again."""
    yield from outage(PrivateRedis(django_settings.HOME))


@pytest.fixture
def stop_database(db):
    """As `stop_redis`, for the real MariaDB."""
    if connection.vendor != "mysql":
        pytest.skip("SQLite has no server to stop")
    yield from outage(PrivateMariaDB(django_settings.HOME))


@pytest.fixture
def make_member(db):
    def make(username, **fields):
        return Member.objects.create(username=username, **fields)

    return make


@pytest.fixture
def ann(make_member):
    return make_member("ann", name="Ann")


@pytest.fixture
def bob(make_member):
    return make_member("bob", name="Bob")


@pytest.fixture
def stranger(make_member):
    """Has signed up, and has neither confirmed an address nor paid."""
    return make_member("stranger", email="stranger@example.org", is_confirmed=False)


@pytest.fixture
def staff_client(make_member):
    return reauthenticated(make_member("owner", is_staff=True, is_superuser=True))


@pytest.fixture
def make_book(db):
    def make(sku, *, tags="", authors="A. Writer", series="", publisher="", **values):
        values = {"title": f"Book {sku}", "price": Decimal("10.00"), "stock": 5, **values}
        names = read_authors(authors), read_tags(tags), read_name(series), read_name(publisher)
        return save_books([Edit(sku, values, *names)])[0].book

    return make


@pytest.fixture
def make_manuscript(make_book):
    """A book of published chapters, the first `free` of them free; its e-book costs 4.00."""

    def make(sku, *, chapters=3, free=1, **values):
        book = make_book(sku, **{"ebook_price": Decimal("4.00"), **values})
        for n in range(1, chapters + 1):
            html = "".join(f"<p>Text of chapter {n}, paragraph {p}.</p>" for p in (1, 2, 3))
            add_chapter(book, title=f"Chapter {n}", clean_html=html, publish_at=timezone.now())
        Manuscript.objects.filter(book=book).update(free_chapters=free)
        return Manuscript.objects.get(book=book)

    return make


@pytest.fixture
def buy_ebook(make_order):
    """buy_ebook(ann, book) gives the paid order."""

    def buy(member, book):
        order = make_order({}, ebooks=[book], member=member)
        record_payment(order)
        return order

    return buy


@pytest.fixture
def set_shop(db):
    """set_shop(currency="JPY") changes the shop's details."""

    def change(**fields):
        shop = Storefront.load()
        for name, value in fields.items():
            setattr(shop, name, value)
        shop.save()
        invalidate_shop_details()
        return shop

    return change


@pytest.fixture
def shipping_shop(set_shop):
    """A shop that ships anywhere for 4.00 and takes bank transfers."""
    ShippingRate.objects.create(country="*", first_book=Decimal("4.00"))
    return set_shop(bank_details="IBAN DE02 1203 0000 0000 2020 51", email="shop@example.org")


@pytest.fixture
def make_order(db):
    """make_order({book: 2}, member=ann, delivery="shipping", payment="bank-transfer")"""

    def make(books, *, ebooks=(), member=None, delivery="pickup", payment="in-person", **chosen):
        cart = Cart.of_member(member) if member else Cart.of_guest(secrets.token_hex())
        for book, quantity in books.items():
            cart.add(printed(book), quantity)
        for book in ebooks:
            cart.add(ebook(book))
        chosen = {"name": "A. Buyer", "email": "buyer@example.org", "address": BERLIN, **chosen}
        choices = Choices(Delivery(delivery), Payment(payment), **chosen)
        return place_order(cart, choices, key=secrets.token_hex(), member=member)

    return make


@pytest.fixture
def api(db):
    """api(member)("PUT", "/cart/a", {"quantity": 1}); without a member it sends no token."""

    def client_for(member=None):
        token = {"Authorization": f"Bearer {tokens.issue_token(member)}"} if member else {}

        def call(method, path, body=None, **headers):
            data = "" if body is None else json.dumps(body)
            return Client().generic(
                method, f"/api/v1{path}", data, "application/json", headers=token | headers
            )

        return call

    return client_for


@pytest.fixture
def race(db):
    """Runs the calls at once, each on its own connection; gives each one's result or refusal."""

    def run_all(calls):
        start = Barrier(len(calls))

        def run(call):
            try:
                connection.ensure_connection()
                start.wait()
                return call()
            except Refusal as refusal:
                return refusal
            finally:
                connections.close_all()

        with ThreadPoolExecutor(len(calls)) as pool:
            return list(pool.map(run, calls))

    return run_all


@pytest.fixture
def collect_logs(db, settings, tmp_path):
    """Call it to bring the requests so far into the daily files, in a folder of the test."""
    settings.ANALYTICS_FOLDER = tmp_path / "analytics"

    def collect():
        sender.flush()
        return collector.drain()

    return collect


@pytest.fixture
def drift(db):
    """Call it for the names of the derived keys that disagree with SQL."""
    return lambda: [name for found in repair_site(check_only=True) for name in found.drifted]


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not at {folder}")
    return folder


@pytest.fixture
def picture():
    def make(colour="red", size=(200, 300)):
        file = BytesIO()
        Image.new("RGB", size, colour).save(file, "PNG")
        return SimpleUploadedFile("picture.png", file.getvalue())

    return make


@pytest.fixture
def page(client, db):
    def get(path):
        response = client.get(path)
        assert response.status_code == 200
        return LexborHTMLParser(response.text)

    return get


@pytest.fixture
def submit(staff_client):
    """Opens an admin form, changes these fields and saves it, as a browser would."""

    def post(path, **changes):
        form = LexborHTMLParser(staff_client.get(path).text).css_first("#content-main form")
        data = {area.attrs["name"]: area.text() for area in form.css("textarea")}
        for field in form.css(
            "input[name]:not([type=submit], [type=file], [type=checkbox], [type=radio])"
        ):
            data[field.attrs["name"]] = field.attrs.get("value") or ""
        data |= {box.attrs["name"]: box.attrs.get("value", "on") for box in form.css("[checked]")}
        for option in form.css("[selected]"):
            data[option.parent.attrs["name"]] = option.attrs["value"] or ""
        return staff_client.post(path, data | changes)

    return post
