from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext

from messenger.conversations import groups, queries, services, unread
from messenger.conversations.models import Conversation, Message
from messenger.conversations.services import MAX_LENGTH, Draft
from messenger.conversations.unread import unread_count
from messenger.tests.helpers import erase, fill
from shop.catalogue.models import Book
from social.graph.services import block_member


def shown(client, address):
    return [message.seq for message in client.get(address).context["shown"]]


@pytest.mark.main_flow
def test_opening_a_conversation_reads_it_and_no_other(as_bob, url, say, ann, bob, make_member):
    say(make_member("cleo"), bob, "two")
    say(ann, bob, "three")
    summaries = as_bob.get("/messages/").context["summaries"]
    assert [(summary.title, summary.participant.unread) for summary in summaries] == [
        ("Ann", 2),
        ("cleo", 1),
    ]
    assert 'class="first-unread"' in as_bob.get(url).text
    assert unread_count(bob) == 1
    assert 'class="first-unread"' not in as_bob.get(url).text


def test_a_page_that_may_be_out_of_view_is_not_read(as_bob, url, bob):
    as_bob.get(url, headers={"Sec-Purpose": "prefetch"})
    as_bob.cookies["marks_read"] = "1"
    as_bob.get(url)
    as_bob.get(f"{url}updates/")
    assert unread_count(bob) == 1
    as_bob.post(f"{url}read/", {"upto": 1})
    assert unread_count(bob) == 0


def test_history_opens_at_the_first_unread_and_is_paged(as_bob, url, ann, bob):
    fill(Conversation.objects.get(), ann, [str(number) for number in range(2, 81)])
    as_bob.post(f"{url}read/", {"upto": 10})
    assert shown(as_bob, url) == list(range(6, 56))
    assert unread_count(bob) == 25
    assert shown(as_bob, f"{url}?before=6") == [1, 2, 3, 4, 5]
    assert shown(as_bob, f"{url}?after=55") == list(range(56, 81))
    assert shown(as_bob, f"{url}?at=20") == list(range(15, 65))
    for query in ("latest", "at=999", "after=999", "before=0", "at=x", f"at={'9' * 99}"):
        assert shown(as_bob, f"{url}?{query}") == list(range(31, 81)), query


def test_a_double_click_sends_once(as_bob, ann):
    for text in ("Hi", "Hi", "Back, and something else"):
        assert as_bob.post("/messages/to/ann/", {"key": "form", "text": text}).status_code == 302
    assert Message.objects.count() == 2


def test_a_refused_message_keeps_what_was_typed(as_bob, url, ann, bob):
    too_long = as_bob.post(url, {"text": "x" * (MAX_LENGTH + 1)})
    assert (too_long.status_code, len(too_long.context["draft"])) == (422, MAX_LENGTH + 1)
    block_member(ann, bob)
    for address in (url, "/messages/to/ann/"):
        response = as_bob.post(address, {"text": "A long letter"})
        assert response.status_code == 403
        assert "A long letter</textarea>" in response.text
    assert "<textarea" not in as_bob.get(url).text


def test_outsider_cannot_open_the_conversation(url, staff_client):
    for path in ("", "updates/"):
        assert staff_client.get(url + path).status_code == 404
    for path in ("", "send/", "read/", "mute/", "1/delete/"):
        assert staff_client.post(url + path, {"text": "Hi", "key": "k"}).status_code == 404


def test_a_member_deletes_only_their_own(as_bob, url, say, ann, bob):
    say(bob, ann, "regretted")
    assert "cannot delete" in as_bob.post(f"{url}1/delete/", follow=True).text
    page = as_bob.post(f"{url}2/delete/", follow=True).text
    assert "a private word" in page and "regretted" not in page
    assert as_bob.get(f"{url}updates/?first=1&last=2").json()["deleted"] == [2]


def test_muting_marks_the_row_and_clears_the_badge(as_bob, url):
    for muted, badge in (("yes", 0), ("no", 1)):
        as_bob.post(f"{url}mute/", {"muted": muted})
        assert as_bob.get("/messages/badge/").json()["all"] == badge
        assert ("Muted" in as_bob.get("/messages/").text) == (muted == "yes")


def test_seen_is_under_the_last_own_message_that_was_read(as_bob, url, say, ann, bob):
    message = say(bob, ann, "two")
    say(bob, ann, "three")
    assert as_bob.get(url).context["seen"] is None
    unread.mark_read(queries.participant_for(ann, message.conversation_id), 2)
    assert as_bob.get(url).context["seen"] == {"seq": 2, "label": "Seen"}
    block_member(ann, bob)
    assert as_bob.get(url).context["seen"] is None


def test_a_group_shows_names_days_events_and_who_has_read(as_bob, group, ann, bob):
    Message.objects.update(sent_at=F("sent_at") - timedelta(days=2))
    groups.rename_group(group, "Whales")
    services.post_message(queries.participant_for(bob, group.conversation_id), Draft("Aye", "k"))
    unread.mark_read(queries.participant_for(ann, group.conversation_id), 3)
    url = group.conversation.get_absolute_url()
    page = as_bob.get(url).text
    assert page.count('class="day"') == 2 and "Seen by \u2068Ann\u2069<" in page
    assert "<bdi>Ann</bdi> <bdi>named the group" in page
    block_member(bob, ann)
    page = as_bob.get(url).text
    assert "Hidden by a block" in page and "Hello all" not in page


def test_staff_speak_for_the_shop(as_bob, bob, staff_client, make_book, make_order):
    order = make_order({make_book("a"): 1}, member=bob)
    conversation = Conversation.objects.create(kind="order", order=order)
    services.post_message(
        services.add_participant(conversation, bob, history=True), Draft("Where is it?", "k")
    )
    staff_client.post(conversation.get_absolute_url(), {"text": "On its way"})
    page = as_bob.get(conversation.get_absolute_url()).text
    assert page.count('class="for-the-shop"') == 1
    assert "Bookhall</bdi> · <bdi>owner</bdi>" in page


def test_without_a_seat_messages_are_read_only(group):
    context = {"conversation": group.conversation, "shown": list(Message.objects.all())}
    html = render_to_string("messenger/conversations/_messages.html", context)
    assert "Hello all" in html and "<details" not in html


def test_a_book_is_shared_with_a_person_or_a_conversation(as_bob, group, make_book):
    make_book("a", title="Moby-Dick")
    assert "/messages/share/a/" in as_bob.get("/books/a/").text
    for choice in ({"username": "@ann"}, {"conversation": group.conversation_id}):
        response = as_bob.post("/messages/share/a/", {"key": "k", **choice}, follow=True)
        assert "Moby-Dick" in response.text and "$10.00" in response.text
    Book.objects.update(is_listed=False)
    page = as_bob.get(group.conversation.get_absolute_url()).text
    assert "no longer lists" in page and "Moby-Dick" not in page
    assert as_bob.get("/messages/share/a/").status_code == 404


@pytest.mark.parametrize("choice", [{}, {"username": "nobody"}, {"conversation": 10**9}])
def test_sharing_with_nobody_keeps_the_note(as_bob, make_book, choice):
    make_book("a")
    response = as_bob.post("/messages/share/a/", {"text": "Read this", **choice})
    assert response.status_code == 422 and "Read this</textarea>" in response.text


def test_a_longer_conversation_costs_no_more_queries(as_bob, url, say, ann, bob, make_book):
    def grow(sku):
        say(ann, bob, "look", book=make_book(sku).sku)
        erase(say(bob, ann, "oops"))
        say(bob, ann, "thanks")

    def cost(address):
        as_bob.get(address)
        with CaptureQueriesContext(connection) as captured:
            as_bob.get(address)
        return len(captured)

    grow("a")
    before = cost(url), cost(f"{url}updates/")
    for sku in "bcd":
        grow(sku)
    assert (cost(url), cost(f"{url}updates/")) == before
    assert max(before) <= 15


def test_without_a_script_times_name_the_shops_zone(as_bob, url, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    for path in (url, "/messages/"):
        assert " KST</time>" in as_bob.get(path).text
