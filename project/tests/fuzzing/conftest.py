from functools import partial

import pytest
from django.utils import timezone

from accounts import tokens
from analytics.tests.visits.helpers import add_day
from analytics.visits.models import Site
from messenger.clubs.services import join_club, start_club
from messenger.comments.services import post_comment
from messenger.conversations import groups, orders
from messenger.conversations.services import Draft
from shop.cart.cart import Cart
from shop.discounts.models import Discount
from shop.highlights.services import add_highlight
from shop.orders.services import mark_ready, record_payment
from shop.reader.queries import access_to
from shop.reader.services import set_reach
from shop.tests.editions import printed
from social.graph.services import follow_member
from social.reviews.services import write_review
from social.shelves.services import create_shelf, mark_book
from social.tests.imports.helpers import goodreads


@pytest.fixture
def owner(make_member):
    """Staff, so that no route is closed to them."""
    return make_member("owner", is_staff=True, is_superuser=True, is_private=True)


@pytest.fixture
def real(
    owner, ann, bob, make_member, make_book, make_manuscript, make_order, buy_ebook, shipping_shop
):
    """Values for the routes that match each pattern; a later one wins.

    A route that uses something up has one of its own.
    """
    book = make_manuscript("kim", tags="sea", stock=1000).book
    make_book("spare")
    make_book("out", stock=0)
    buy_ebook(owner, book)
    add_day(Site.own(), timezone.localdate(), ["/ /books/kim/ +added", "/ /tags/ </"])
    asker, guest, outcast = map(make_member, ("asker", "guest", "outcast"))
    follow_member(asker, owner)
    follow_member(owner, ann)
    mark_book(owner, book, status="read", shelves=["Sea"])
    shelf, spare_shelf = owner.shelves.get(), create_shelf(owner, "Spare")

    tokens.issue_token(owner)
    spare_token = owner.tokens.get()

    def order(*steps, **choices):
        placed = make_order({book: 1}, member=owner, **choices)
        for step in steps:
            step(placed)
        return {"number": placed.number}

    def group(name, founder=owner, others=(ann, bob), title=""):
        first = groups.start_group(founder, others, Draft("Hello", key=name), title=title)
        return {"pk": first.conversation_id, "seq": first.seq}

    def club(name, founder=owner):
        founded = start_club(founder, name=name)
        join_club(founded, bob)
        return {"pk": founded.pk}

    def review(author):
        return {"pk": write_review(author, book, "A fine road.").pk}

    first, access = book.manuscript.chapters.first(), partial(access_to, "kim")

    def highlight(text):
        return {"pk": add_highlight(owner, access(owner), first, paragraph=1, text=text).pk}

    def comment(author):
        set_reach(access(owner), first)
        return {"pk": post_comment(author, access(author), first, 1, Draft("Hm", "hm")).pk}

    draft = {"key": "key {turn}", "book": "kim"}
    pickup = {"delivery": "pickup", "payment": "in-person", "email": "", "quote": None}
    values = {
        "": {"sku": "kim", "username": ann.username, "name": "overview"},
        "DELETE .*/books/": {"sku": "spare"},
        "/tokens/": {"pk": spare_token.pk},
        "/follow-requests": {"username": asker.username},
        "/chapters/": {"number": 1},
        "PUT .*/place": {"body": {"chapter": 1, "paragraph": 1, "read_at": None}},
        "/furthest": {"body": {"chapter": 1}},
        "/highlights$": {"body": {"chapter": 1, "paragraph": 1, "text": "paragraph"}},
        "/highlights/": highlight("Text"),
        "DELETE .*/highlights/": highlight("chapter"),
        "/comments$": {"body": draft | {"chapter": 1, "paragraph": 1, "text": "Hm", "club": None}},
        "DELETE .*/comments/": comment(owner),
        "/comments/.*/report": comment(make_member("spoiler")),
        "/discounts$": {"body": {"percent": "5"}},
        "/discounts/": {"number": Discount.objects.create(code="SPARE", percent=5).pk},
        "/authors/": {"pk": book.credits.get().author_id},
        "/reviews/": review(ann),
        "/review$": {"body": {"text": "Read twice."}},
        "/shelves": {"key": shelf.pk, "body": {"name": "Shelf {turn}"}},
        "/audience": {"key": "all"},
        "DELETE .*/shelves/": {"key": spare_shelf.pk},
        "/library-import": {"body": {"file": goodreads("Book kim")}},
        "/orders(/quote)?$": {"body": pickup},
        "/orders/": order(
            lambda placed: orders.write_about_order(owner, placed, Draft("When?", key="when"))
        ),
        "v1/orders/.*/cancel": order(),
        "/alerts/": {"sku": "out"},
        "/desk/sales": {"body": {"lines": [{"code": "kim", "quantity": 1}]}},
        "/desk/stock": {"body": {"change": 1, "reason": "count"}},
        "/desk/.*/cancel": order(),
        "/paid": order(payment="bank-transfer"),
        "/collected": order(mark_ready),
        "/ship": order(record_payment, delivery="shipping", payment="bank-transfer"),
        "/ship$": {"body": {"tracking_url": ""}},
        "/conversations/": group("talk"),
        "/leave": group("leaving"),
        "/messages$": {"body": draft},
        "v1/messages$": {"body": draft | {"to": ann.username}},
        "/(groups|members)$": {"body": draft | {"members": [ann.username, bob.username]}},
        "/clubs": club("Open") | {"body": {"name": "Club {turn}", "book": "kim"}},
        "/clubs/.*/members/": club("Managed") | {"username": bob.username},
        "/moderators/": club("Moderated") | {"username": bob.username},
        "/invitations/": {"username": guest.username},
        "/membership": club("Theirs", ann),
        "DELETE .*/clubs/{pk}$": club("Closing"),
        # A report may block its subject, whom no other route must need.
        "/blocks|/bans|/people/.*/report": {"username": outcast.username},
        "/reviews/.*/report": review(make_member("critic")),
        "/messages/.*/report": group("rude", make_member("heckler"), (owner, bob)),
        "/conversations/{pk}/report": group("named", make_member("namer"), (owner, bob), "Rude"),
        "/clubs/.*/report": club("Rival", make_member("rival")),
    }
    Cart.of_member(owner).add(printed(book), 1)
    return values
