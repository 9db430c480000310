from decimal import Decimal

import pytest
from django.test import Client

from accounts import mail, tokens
from accounts.moderation import kinds
from accounts.moderation.models import Reason
from accounts.moderation.services import file_report
from accounts.services import set_email
from accounts.tests.helpers import reauthenticate
from analytics.counters import taste
from analytics.counters.services import count_view
from analytics.counters.viewers import member_viewer
from messenger.clubs.services import join_club, start_club
from messenger.conversations import groups
from messenger.conversations.services import Draft, post_message, send_message
from project.tests.browsing import PASSWORD
from shop.cart.cart import Cart
from shop.orders.services import add_note, mark_collected
from shop.search import history
from shop.tests.editions import printed
from social.graph.services import block_member, follow_member
from social.reviews.services import write_review
from social.shelves.services import change_entry


@pytest.fixture
def zelda(make_member):
    """Whatever is hers alone has "zelda" in it."""
    member = make_member("zelda", name="Zelda Z.", bio="zelda's bio")
    set_email(member, "zelda@example.org")
    member.set_password(PASSWORD)
    member.save()
    return member


@pytest.fixture
def hers(zelda):
    client = Client(headers={"User-Agent": "zelda's browser"})
    client.post("/accounts/login/", {"login": "zelda", "password": PASSWORD})
    reauthenticate(client, PASSWORD)
    return client


@pytest.fixture
def lived_in(zelda, ann, bob, make_member, make_book, make_order, api):
    """Zelda has used every app. What others keep from her has "unseen" in it."""
    book, rival = make_book("tide", title="Tide", tags="sea"), make_member("unseen-rival")
    order = make_order({book: 1}, member=zelda, email=zelda.email, phone="zelda 1", note="zelda")
    add_note(order, "unseen note", by=bob)
    mark_collected(order)
    make_order({book: 1}, member=ann, name="unseen buyer")
    for member, word in ((zelda, "zelda"), (ann, "unseen")):
        change_entry(member, book, rating=Decimal(5), shelves=[f"{word}'s shelf"])
        write_review(member, book, f"={word}'s review,\n𠮷")
        history.add_search(member, f"{word}'s search")
        tokens.issue_token(member, name=f"{word}'s token")
    follow_member(zelda, ann)
    follow_member(bob, zelda)
    block_member(rival, zelda)
    file_report(zelda, kinds.profile_subject(bob), Reason.SPAM)
    send_message(sender=zelda, recipient=ann, text="zelda's message", key="1")
    send_message(sender=ann, recipient=zelda, text="unseen answer", key="1")
    group = groups.start_group(
        ann, [bob, make_member("cleo")], Draft("unseen start", "2")
    ).conversation
    groups.add_to_group(group.participants.get(member=ann), [zelda])
    club = start_club(zelda, name="Tides")
    join_club(club, bob)
    post_message(club.conversation.participants.get(member=zelda), Draft("zelda's post", "2"))
    count_view(book, member_viewer(zelda))
    taste.flush()
    Cart.of_member(zelda).add(printed(book), 2)
    mail.send_due_mail()
    for member in (zelda, ann, bob):
        for path in ("/inbox", "/following", "/followers"):
            api(member)("GET", path)
    return order
