"""Functions that a test runs inside a real site, with `site.call`. Each returns JSON data."""

import hashlib
import json
from datetime import UTC, datetime
from decimal import Decimal

from django.apps import apps
from django.conf import settings
from django.test import Client
from django.utils import timezone

from accounts import tokens
from accounts.models import Member
from analytics.visits.models import Part, Run, Site
from analytics.visits.plan import next_build_plan
from core.jobs import run_job
from messenger.clubs.services import join_club, start_club
from messenger.conversations.services import send_message
from project.celery import app
from project.demo import traffic
from project.demo.services import fill_empty_site
from project.models import SimulatedHour
from shop.cart.cart import Cart
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import save_books
from shop.chapters.models import Manuscript
from shop.chapters.services import add_chapter
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.desk.roles import appoint_assistant
from shop.orders.models import Delivery, Order, Payment
from shop.orders.refunds import issue_refund
from shop.orders.services import record_payment
from shop.orders.tasks import expire_orders
from shop.tests.editions import change_books, printed


def add_member(username):
    return Member.objects.create(username=username).pk


def buyer_and_assistant():
    """Their sessions."""
    sessions = {}
    for name in ("buyer", "assistant"):
        member = Member.objects.create(username=f"counter-{name}", name=name, email=f"{name}@a.org")
        if name == "assistant":
            appoint_assistant(member)
        (client := Client()).force_login(member)
        sessions[name] = client.session.session_key
    return sessions


def dismiss_owners():
    return Member.objects.filter(is_superuser=True).update(is_superuser=False)


def add_and_delete_member():
    pk = add_member("gone")
    Member.objects.filter(pk=pk).delete()
    return pk


def issue_tokens(*usernames):
    members = (Member.objects.get_or_create(username=name)[0] for name in usernames)
    return {member.username: tokens.issue_token(member) for member in members}


def count_members():
    return Member.objects.count()


def sign_in_an_owner(username):
    return _session_of(Member.objects.create(username=username, is_staff=True, is_superuser=True))


def _session_of(member):
    client = Client()
    client.force_login(member)
    return client.session.session_key


def _order_a_book(cart, member=None):
    cart.add(printed(Book.objects.listed().filter(stock__gt=3).first()), 1)
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, name="Una", email="una@example.org")
    return place_order(cart, choices, key="scenario", member=member)


def add_old_messages_and_an_order():
    """Returns the recipient's session key, and the number of her order."""
    una = Member.objects.create(username="msg-una", is_staff=True)
    vic, _wes = (Member.objects.create(username=name) for name in ("msg-vic", "msg-wes"))
    for hour in (14, 16):
        message = send_message(sender=vic, recipient=una, text="Hello", key=str(hour))
        message.sent_at = datetime(2024, 3, 1, hour, 30, tzinfo=UTC)
        message.save()
    return _session_of(una), _order_a_book(Cart.of_member(una), una).number


def publish_the_ferry():
    book = save_books([Edit("ferry", {"title": "The Ferry", "ebook_price": Decimal(4)})])[0].book
    note = '<p>A goat.<a role="doc-noteref" href="#c-n">1</a></p>'
    aside = '<aside role="doc-footnote" id="c-n"><p>It had no ticket.</p></aside>'
    for title in ("Dawn", "Noon", "Dusk"):
        text = "".join(f"<p>{title} {n}. {'The ferry went on. ' * 12}</p>" for n in range(2, 61))
        add_chapter(book, title=title, clean_html=note + text + aside, publish_at=timezone.now())


def club_reading_the_ferry():
    """The sessions of its two members. The book is free."""
    publish_the_ferry()
    Manuscript.objects.update(free_chapters=None)
    host, guest = (Member.objects.create(username=name) for name in ("ida", "joe"))
    join_club(start_club(host, name="Ferry folk", book="ferry"), guest)
    return [_session_of(host), _session_of(guest)]


def turn_the_ferry_vertical():
    for chapter in Manuscript.objects.get().chapters.all():
        chapter.html = f'<div class="vertical">{chapter.html}</div>'
        chapter.save()


def take_payment_of(username):
    record_payment(Order.objects.get(member__username=username))


def refund_part_of(username, amount):
    issue_refund(Order.objects.get(member__username=username), key="part", amount=Decimal(amount))


def queue_long_work_then_an_expiry():
    _order_a_book(Cart.of_guest("a" * 32))
    Order.objects.update(status="pending", pay_by=timezone.now())
    for pk in (0, 0):
        run_job.delay("shop.BookImport", pk)
    expire_orders.delay()


def run_scheduled_tasks():
    app.loader.import_default_modules()
    for entry in app.conf.beat_schedule.values():
        if not entry["task"].endswith("build_sites"):  # It needs a worker.
            app.tasks[entry["task"]]()


def copy_the_order():
    order = Order.objects.get()
    Order.objects.filter(pk=order.pk).update(key_digest="earlier", checkout_id="earlier")
    order.pk = None
    order.save()
    return order.pk


def fill_with_the_demo_and_awkward_values():
    traffic.DAYS = 3  # Sixty take long to simulate and to build, and prove no more.
    fill_empty_site()
    awkward = "𠮷📚 \\ ' \" %s\r\n\0 "
    change_books(
        Book.objects.filter(sku="demo-moby-dick"), description=awkward, price=Decimal("0.10")
    )
    run = Run.objects.create(options={"site": "𠮷📚", "n": [1.5, None, 2**60]}, status="done")
    Part.objects.create(run=run, stage="map", number=1)
    SimulatedHour.objects.create(kind="x", day="2001-02-03", hour=2**62, each=bytes(range(256)))
    Member.objects.create(username="gone", pk=7000).delete()
    return issue_tokens("demo-jo")["demo-jo"]


def describe_everything():
    """A digest of each table and file. It reads through the ORM, which the archive does not use."""

    def digest(data):
        return hashlib.sha256(data).hexdigest()

    def plain(value):
        return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)

    found = {"key": settings.SECRET_KEY, "stale": str(next_build_plan(Site.own()))}
    for model in apps.get_models(include_auto_created=True):
        rows = [json.dumps(r, default=plain, sort_keys=True) for r in model._base_manager.values()]
        found[model._meta.db_table] = [len(rows), digest(str(sorted(rows)).encode())]
    for pattern in ("media/**/*", "files/**/*", "analytics/days/**/*", "analytics/logs/**/*"):
        for file in settings.HOME.shared.glob(pattern):
            if file.is_file():
                found[str(file.relative_to(settings.HOME.shared))] = digest(file.read_bytes())
    return found
