"""One of everything, with private text in it. Ann is its owner, and Bob the outsider."""

from datetime import timedelta
from decimal import Decimal
from functools import partial
from io import BytesIO
from types import SimpleNamespace

import pytest
from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress, EmailConfirmationHMAC
from allauth.account.utils import user_pk_to_url_str
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone
from PIL import Image

from accounts import sessions, tokens
from accounts.models import Mail
from accounts.moderation.models import Reason
from accounts.services import set_email
from accounts.tests.helpers import reauthenticate
from analytics.counters.models import DailyViews
from analytics.imports.models import LogImport
from analytics.imports.services import start_log_import
from analytics.tests.visits.helpers import add_day, visit_path
from analytics.visits.models import Goal, Run, Site
from core import images
from messenger.clubs.models import Club
from messenger.clubs.queries import get_club
from messenger.clubs.services import (
    appoint_moderator,
    ban_from_club,
    invite_to_club,
    join_club,
    start_club,
)
from messenger.comments.services import post_comment
from messenger.conversations import groups, mail, orders
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, send_message, write_to_participants
from messenger.moderation import subjects
from messenger.moderation.services import submit_report
from messenger.notices.services import send_notice
from messenger.subscriptions import mail as subscriptions_mail
from messenger.subscriptions import services as subscriptions
from project.demand.models import Reorder
from project.front_page.models import Section, usual_sections
from project.models import Demo
from project.tasks import repair_site
from project.tests.browsing import PASSWORD
from shop.cart.cart import Cart
from shop.cart.services import save_for_later
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.services import save_books, set_cover
from shop.chapters.models import Illustration
from shop.chapters.services import add_chapter
from shop.counter.services import sell
from shop.desk.models import SalesExport
from shop.desk.sales import DateRange
from shop.desk.services import start_export
from shop.discounts.models import Discount
from shop.highlights.services import add_highlight, share_highlight
from shop.imports.services import start_book_import
from shop.orders import refunds
from shop.orders.models import Payment
from shop.orders.services import Tracking, add_note, mark_ready, record_payment, ship_order
from shop.payments.models import StripeSession
from shop.reader.queries import access_to
from shop.reader.services import PlaceUpdate, save_place
from shop.search import history
from shop.search.models import Synonym
from shop.shipping.models import ShippingRate, ShippingZone
from shop.storefront.models import Page, PolicyPage
from shop.tax.models import TaxRate
from shop.tests.editions import printed
from social.graph.models import Follow, FollowRequest
from social.graph.services import block_member, follow_member
from social.imports.models import LibraryImport
from social.imports.services import start_library_import
from social.reviews.services import like_review, write_review
from social.shelves.models import ShelfItem
from social.shelves.services import mark_book
from social.tests.imports.helpers import goodreads


def pks(**things):
    return {name: thing.pk for name, thing in things.items()}


@pytest.fixture
def people(make_member):
    """Ann is private. Cleo is her friend, Dan asks to follow her, and she has blocked Eve."""
    names = ["ann", "bob", "cleo", "dan", "eve", "fay", "gus"]
    make_member = partial(make_member, password=make_password(PASSWORD))
    found = SimpleNamespace(**{name: make_member(name) for name in names})
    found.clerk = make_member("clerk", is_staff=True)
    found.boss = make_member("boss", is_staff=True, is_superuser=True)
    ann = found.ann
    follow_member(ann, found.cleo)
    follow_member(found.cleo, ann)
    ann.is_private, ann.email = True, "zebraemail@example.org"
    ann.save()
    set_email(ann, ann.email)
    follow_member(found.dan, ann)
    block_member(ann, found.eve)
    return found


@pytest.fixture
def book(make_manuscript, make_book):
    """Its chapters are free, paid and a draft. There are also plain books, and an unlisted one."""
    names = {"tags": "sea", "series": "Tides", "publisher": "Harbour"}
    book = make_manuscript("a", chapters=1, title="Emma", stock=99, **names).book
    paid = add_chapter(book, title="Two", clean_html="<p>zebrapaid</p>", publish_at=timezone.now())
    add_chapter(book, title="Three", clean_html="<p>zebradraft</p>", publish_at=None)
    picture = ContentFile(b"zebrapaid", "pictures/paid.webp")
    Illustration.objects.create(chapter=paid, name="p.png", file=picture, content_type="image/png")
    Image.new("RGB", (20, 30)).save(cover := BytesIO(), "PNG")
    set_cover(book, images.resize(cover.getvalue()))
    make_book("b", tags="land", authors="B. Writer")
    make_book("c")
    make_book("unlisted", title="zebraunlisted", is_listed=False)
    return Book.objects.get(pk=book.pk)


@pytest.fixture
def shopping(people, book, shipping_shop, make_order, buy_ebook):
    ann, other = people.ann, Book.objects.get(sku="b")

    def order(**choices):
        return make_order({book: 1}, member=ann, name="zebrabuyer", note="zebrabuyer", **choices)

    buy_ebook(ann, book)
    save_place(access_to("a", ann), book.manuscript.chapters.get(number=2), PlaceUpdate())
    pickup, ready, paid = order(), order(), order(delivery="shipping", payment="bank-transfer")
    shipped = order(delivery="shipping", payment="bank-transfer")
    mark_ready(ready)
    record_payment(paid)
    record_payment(shipped)
    ship_order(shipped, Tracking("Post", "1", ""))
    add_note(pickup, "zebranote", by=people.boss)
    cart = Cart.of_member(ann)
    cart.add(printed(other), 1)
    save_for_later(ann, cart.lines())
    cart.add(printed(book), 2)
    sold_out = save_books([Edit("b-out", {"price": Decimal(1)}, work="b")])[0].edition
    ann.stock_alerts.create(edition=sold_out)
    gone = save_books([Edit("b-gone", {"price": Decimal(1)}, work="b")])[0].edition
    sale = sell({printed(book).pk: 1}, Payment.CASH, key="k", by=people.boss)
    history.add_search(ann, "zebrasearch")
    return {
        "key": pickup.secret,
        "invoice": paid.invoices.get().get_absolute_url()[1:],
        "return_token": StripeSession.objects.create(order=pickup, due_at=None).token,
        "cover": book.cover_picture.url,
        **pks(book=book, other_book=other, author=book.authors.get(), tag=book.tags.get()),
        **pks(series=book.series, publisher=book.publisher, other_tag=other.tags.get()),
        **pks(
            edition=printed(book),
            spare_edition=gone,
            sale=sale,
            movement=printed(book).movements.first(),
        ),
        **pks(third_book=Book.objects.get(sku="c")),
        **pks(order=pickup, ready=ready, paid=paid, shipped=shipped),
        **pks(refund=refunds.issue_refund(shipped, key="k", amount=Decimal(1))),
        **pks(
            order_talk=orders.write_about_order(
                ann, pickup, Draft("zebraquestion", "o")
            ).conversation
        ),
    }


@pytest.fixture
def shelves(people, book):
    ann, cleo = people.ann, people.cleo
    mark_book(ann, book, status="read", audience="only-me", shelves=["zebrashelf"])
    ShelfItem.objects.update(note="zebrashelf")
    write_review(ann, Book.objects.get(sku="c"), "zebrafollowersonly")
    public = write_review(cleo, book, "Good.")
    like_review(ann, public)
    export = SimpleUploadedFile("mine.csv", goodreads("Emma: zebrarow", "Absent").encode())
    LibraryImport.run(start_library_import(ann, export, audience="only-me", with_reviews=True).pk)
    return pks(
        review=write_review(ann, book, "zebrareview"),
        public_review=public,
        unliked_review=write_review(people.gus, book, "Fair."),
        shelf=ann.shelves.get(),
        row=ann.library_rows.get(state="undecided"),
    )


@pytest.fixture
def talk(people, book):
    """Ann hosts a private club with Cleo and Gus, a moderator. Dan asks, and Eve is banned."""
    ann, cleo = people.ann, people.cleo
    direct = send_message(sender=ann, recipient=cleo, text="zebramessage", key="1").conversation
    send_message(sender=cleo, recipient=ann, text="zebramessage", key="2")
    send_message(sender=cleo, recipient=ann, text="zebrareported", key="3")
    report = submit_report(ann, subjects.message_subject(ann, direct.pk, 3), Reason.SPAM)
    group = groups.start_group(ann, [cleo, people.gus], Draft("zebramessage", "4"), title="Us")
    groups.rename_group(participant_for(cleo, group.conversation_id), "zebragroup")
    club = start_club(ann, name="Closed", is_private=True)
    for member in (cleo, people.gus):
        invite_to_club(club, ann, member)
        join_club(club, member)
    appoint_moderator(club, ann, people.gus)
    join_club(club, people.dan)
    ban_from_club(club, ann, people.eve)
    write_to_participants(club.conversation, cleo, Draft("zebrapost", "5"))
    inviting = start_club(cleo, name="Inviting", is_private=True)
    invite_to_club(inviting, cleo, ann)
    send_notice(ann, kind="order", key="k", text="zebranotice", url="/")
    subscriptions.subscribe(ann, book, by_email=True)
    subscriptions.subscribe(ann, book.authors.get())
    return {
        "unsubscribe": mail.unsubscribe_path(ann),
        "stop_mail": subscriptions_mail.stop_mail_path(ann, book),
        **pks(direct=direct, group=group.conversation, report=report, club=club),
        **pks(open_club=start_club(cleo, name="Open"), inviting_club=inviting),
    }


@pytest.fixture
def margin(people, book, shopping, talk):
    """Ann's club reads the book. She and Cleo have commented in it, and she has a highlight."""
    ann, club, chapter = people.ann, get_club(talk["club"]), book.manuscript.chapters.get(number=1)
    Club.objects.filter(pk=club.pk).update(book=book)
    own, cleos = (
        post_comment(who, access_to("a", who), chapter, 1, Draft("zebrapost", "c"), club.pk)
        for who in (ann, people.cleo)
    )
    first, second = (
        add_highlight(
            ann, access_to("a", ann), chapter, paragraph=1, text=text, note="zebrahighlight"
        )
        for text in ("Text", "chapter")
    )
    return {
        "passage": share_highlight(ann, second.pk).key,
        **pks(comment=own, other_comment=cleos, highlight=first),
    }


@pytest.fixture
def back_office(people, book, shipping_shop, settings, tmp_path):
    settings.ANALYTICS_FOLDER = tmp_path
    day = timezone.localdate() - timedelta(days=1)
    add_day(Site.own(), day, ["/zebratraffic/ /books/a/"])
    Demo.objects.create()
    Reorder.objects.create(number=1, edition=printed(book), copies=2)
    catalogue = SimpleUploadedFile("zebraupload.csv", b"title\nNew\n")
    days = DateRange(day, timezone.localdate())
    finished_export = start_export(people.boss, days, "order", "csv")
    SalesExport.run(finished_export.pk)
    return {
        "visit": visit_path(Site.own(), day, 1),
        **pks(
            goal=Goal.objects.create(site=Site.own(), name="zebratraffic", pages="/thanks/"),
            synonym=Synonym.objects.create(text="volume", meaning="book"),
            reordered=printed(book),
            done_import=LogImport.objects.create(
                files={}, folder_name="done", total=1, status="done", new=1
            ),
            own_site=Site.own(),
            book_import=start_book_import(catalogue, people.boss),
            sales_export=start_export(people.boss, days, "line", "csv"),
            finished_export=finished_export,
            log_import=start_log_import([SimpleUploadedFile("zebraupload.log", b"")], {}),
            site=Site.objects.create(host="blog.example"),
            views=DailyViews.objects.create(day=day, book=book, views=1),
            run=Run.objects.create(options={"site": "blog.example"}, stage="map"),
            mail=Mail.objects.create(to="a@example.org", subject="Hello", body="zebramail"),
            shop=shipping_shop,
            policy=PolicyPage.objects.create(slug="terms", title="Terms", body="Be kind."),
            page=Page.objects.create(slug="about", title="About", body="Since 1901."),
            section=Section.objects.bulk_create(usual_sections()) and Section.objects.first(),
            zone=ShippingZone.objects.create(name="Iberia", countries=["ES", "PT"]),
            discount=Discount.objects.create(code="SPARE", percent=5),
            shipping=ShippingRate.objects.get(),
            tax=TaxRate.objects.create(country="DE", percent=7),
            role=Group.objects.create(name="Packers"),
            book_type=ContentType.objects.get_for_model(Book),
        ),
    }


@pytest.fixture
def world(people, shopping, shelves, talk, margin, back_office):
    ann = people.ann
    cast = {"outsider": people.bob, "owner": ann, "clerk": people.clerk, "staff": people.boss}
    Client().force_login(ann)
    (device,) = sessions.sessions_of(ann)
    tokens.issue_token(ann, name="zebratoken")
    clients = {visitor: Client() for visitor in cast}
    for visitor, member in cast.items():
        clients[visitor].force_login(member)
        reauthenticate(clients[visitor], PASSWORD)
    buyer = {"name": "zebrabuyer", "email": ann.email, "delivery": "pickup", "payment": "in-person"}
    assert clients["owner"].post("/checkout/", buyer).url == "/checkout/review/"
    unconfirmed = EmailAddress.objects.create(user=people.fay, email="fay@example.org")
    secrets = {visitor: tokens.issue_token(member) for visitor, member in cast.items()}
    assert all(
        map(tokens.member_for_token, secrets.values())
    )  # A token's first use is written down.
    repair_site(check_only=False)
    return SimpleNamespace(
        **shopping | shelves | talk | margin | back_office,
        **pks(ann=ann, fay=people.fay, block=ann.blocks_made.get()),
        handler=clients["owner"].handler,
        members=cast,
        device=device.id,
        sessions={visitor: client.session.session_key for visitor, client in clients.items()},
        tokens=secrets,
        token=ann.tokens.get(name="zebratoken").pk,
        follow=Follow.objects.get(follower=ann).pk,
        follow_request=FollowRequest.objects.get().pk,
        confirmation=EmailConfirmationHMAC(unconfirmed).key,
        reset=f"{user_pk_to_url_str(people.fay)}-{default_token_generator.make_token(people.fay)}",
    )
