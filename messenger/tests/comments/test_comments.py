import secrets

import pytest
from django.utils import timezone

from accounts.models import Mail
from accounts.moderation.models import Report
from messenger.clubs import services as clubs
from messenger.comments.models import Comment
from messenger.conversations.models import Message
from messenger.inbox.models import Delivery
from shop.chapters.models import Manuscript
from shop.chapters.services import add_chapter, delete_chapter
from shop.tests.highlights.test_highlights import BOATS, TIDE, correct
from social.graph.services import block_member


@pytest.fixture
def book(make_manuscript, buy_ebook, ann):
    book = make_manuscript("a", free=2).book
    buy_ebook(ann, book)
    return book


@pytest.fixture
def say(book, api, ann):
    def post(text, chapter, paragraph=None, by=ann, **more):
        body = {
            "chapter": chapter,
            "paragraph": paragraph,
            "text": text,
            "key": secrets.token_hex(),
        }
        return api(by)("POST", "/books/a/comments", body | more)

    return post


@pytest.fixture
def sees(api):
    def seen(member, *place, **more):
        if place:
            body = {"chapter": place[0], "paragraph": place[1], **more}
            assert api(member)("PUT", "/books/a/place", body).status_code == 200
        answer = api(member)("GET", "/books/a/comments").json()
        return [each["text"] for each in answer["items"]], answer["hidden"]

    return seen


@pytest.fixture
def club(book, ann, bob):
    club = clubs.start_club(ann, name="Tides", book="a")
    clubs.join_club(club, bob)
    return club


def test_a_reader_sees_up_to_the_furthest_place_and_a_count_of_the_rest(say, sees, ann, bob, api):
    say("twist", 2, 2), say("whole", 1), say("early", 1, 2)
    assert sees(None) == sees(bob) == sees(bob, 1, 1) == ([], 3)
    assert sees(bob, 1, 3) == (["early"], 2)
    assert sees(bob, 1, 3, ended=True) == sees(bob, 2, 1) == (["early", "whole"], 1)
    assert sees(bob, 2, 2) == sees(bob, 1, 1) == sees(ann) == (["early", "whole", "twist"], 0)
    api(bob)("DELETE", "/books/a/place")
    assert sees(bob) == ([], 3)


def test_nothing_else_carries_a_comment(say, club, bob, api):
    mails = Mail.objects.count()
    pk = say("zebra", 2, 2, club=club.pk).json()["id"]
    assert not Delivery.objects.exclude(message=None).exists() and Mail.objects.count() == mails
    conversation = Message.objects.get(pk=pk).conversation_id
    for path in (
        "/messages/search?q=zebra",
        "/conversations",
        f"/conversations/{conversation}/messages",
    ):
        assert "zebra" not in api(bob)("GET", path).text
    assert api(bob)("POST", f"/comments/{pk}/report", {"reason": "spam"}).status_code == 404


def test_a_retry_posts_once_and_a_key_is_for_one_place(say):
    answers = [say("Hm", 1, paragraph, key="k") for paragraph in (1, 1, 2)]
    assert [each.status_code for each in answers] == [201, 201, 409]
    assert say("Hm", 1, 4).status_code == say(" ", 1, 1).status_code == 422
    assert Message.objects.count() == 1


def test_a_clubs_comments_are_for_its_members_and_go_with_it(say, sees, club, ann, bob, cat):
    say("ours", 1, 1, club=club.pk)
    assert say("x", 1, 1, by=cat, club=club.pk).status_code == 403
    assert (sees(bob, 1, 1), sees(cat, 1, 1)) == ((["ours"], 0), ([], 0))
    clubs.leave_club(club, bob)
    assert sees(bob) == ([], 0)
    clubs.close_club(club, ann)
    assert not Message.objects.exists()


def test_a_newcomer_does_not_see_what_a_club_said_while_it_was_private(say, sees, club, ann, cat):
    clubs.edit_club(club, ann, is_private=True)
    say("private", 1, 1, club=club.pk)
    clubs.edit_club(club, ann, is_private=False)
    say("open", 1, 1, club=club.pk)
    clubs.join_club(club, cat)
    assert sees(cat, 1, 1) == (["open"], 0)


def test_a_reader_on_paper_names_a_chapter_and_is_quoted_no_paid_text(
    say, sees, api, ann, bob, browser
):
    correct(3, TIDE, BOATS)
    say(f"Oh: “{TIDE.upper()}” Lovely.", 3, 2)
    assert say("Mine", 3, by=bob).status_code == 403
    api(bob)("PUT", "/books/a/furthest", {"chapter": 3})
    assert sees(bob) == (["Oh: “[a passage from the e-book].” Lovely."], 0)
    assert TIDE.upper() in sees(ann)[0][0]
    assert BOATS not in browser(bob).get("/books/a/comments/?chapter=3&paragraph=2").text
    assert BOATS in browser(ann).get("/books/a/comments/?chapter=3&paragraph=2").text
    assert say("Mine", 3, by=bob).status_code == 201
    browser(bob).post("/books/a/comments/furthest/", {"chapter": 1})
    assert sees(bob) == (["Mine"], 1)


def test_blocks_reports_deleting_and_closing(say, sees, club, api, ann, bob, cat):
    rude, in_club = (
        say("rude", 1, 1, by=bob).json()["id"],
        say("hm", 1, 1, by=bob, club=club.pk).json()["id"],
    )
    sees(ann, 1, 1), sees(cat, 1, 1)
    assert [api(ann)("DELETE", f"/comments/{pk}").status_code for pk in (rude, in_club)] == [
        403,
        204,
    ]
    api(cat)("POST", f"/comments/{rude}/report", {"reason": "spam"})
    assert Report.objects.get().author == bob
    block_member(cat, bob)
    assert (sees(cat), sees(ann)) == (([], 0), (["rude"], 0))
    Manuscript.objects.update(allows_comments=False)
    assert say("More", 1, 1).status_code == 403


def test_comments_and_the_reach_move_with_a_correction(say, sees, bob, book):
    correct(1, "One.", TIDE, BOATS)
    say("tide", 1, 2), say("boats", 1, 3)
    sees(bob, 1, 2)
    correct(1, "New.", "Newer.", "One.", TIDE, BOATS)
    assert [each.paragraph for each in Comment.objects.order_by("pk")] == [4, 5]
    assert sees(bob) == (["tide"], 1)
    book.manuscript.chapters.filter(number=1).update(publish_at=None)
    assert sees(bob) == ([], 0)
    delete_chapter(book.manuscript.chapters.get(number=1))
    assert sees(bob, 2, 3) == ([], 0)


def test_the_page_posts_without_a_script_and_keeps_a_refused_text(book, browser, ann):
    client, page = browser(ann), "/books/a/comments/?chapter=1&paragraph=2"
    for _twice in "12":
        shown = client.post(page, {"text": "<b>Hm</b> ||twist||", "key": "k"}, follow=True).text
    assert shown.count("&lt;b&gt;Hm") == 1 and 'class="spoiler"' in shown
    Manuscript.objects.update(allows_comments=False)
    assert "My words" in client.post(page, {"text": "My words"}).text


def test_a_club_has_a_schedule_and_sees_only_the_progress_that_is_shared(
    club, sees, api, browser, ann, bob, cat, make_manuscript
):
    due = {"book": "a", "chapter": 2, "due_on": str(timezone.localdate())}
    assert [
        api(who)("PUT", f"/clubs/{club.pk}/schedule", due).status_code for who in (bob, ann)
    ] == [403, 204]
    sees(bob, 2, 1)

    def reading():
        return api(ann)("GET", f"/clubs/{club.pk}/reading").json()

    assert reading() == {"schedule": [{"chapter": 2, "due_on": due["due_on"]}], "progress": []}
    page = browser(bob).post(
        f"/clubs/{club.pk}/reading/", {"book": "a", "share": "yes"}, follow=True
    )
    assert "In “Chapter 2”" in page.text
    assert reading()["progress"] == [{"username": "bob", "chapter": 2, "chapters_finished": 1}]
    assert api(cat)("GET", f"/clubs/{club.pk}/reading").status_code == 403
    make_manuscript("b")
    clubs.edit_club(club, ann, book="b")
    assert reading() == {"schedule": [], "progress": []}
    assert api(ann)("PUT", f"/clubs/{club.pk}/schedule", due).status_code == 409


def test_a_spoiler_in_a_club_is_folded_and_left_out_of_previews(
    club, api, ann, bob, browser, client
):
    api(ann)(
        "POST", f"/conversations/{club.pk}/messages", {"text": "The end: ||she lives||", "key": "k"}
    )
    assert (
        '<summary>Spoiler</summary><p class="as-typed" dir="auto">she lives'
        in client.get(club.get_absolute_url()).text
    )
    for path in ("/messages/", "/messages/search/?q=end"):
        assert "The end: [spoiler]" in browser(bob).get(path).text


def test_a_look_at_the_back_matter_unlocks_nothing(say, sees, book, ann, buy_ebook, bob):
    buy_ebook(bob, book)
    add_chapter(book, title="Notes", clean_html="<p>A note.</p>", publish_at=timezone.now())
    say("twist", 3, 2), say("note", 4, 1)
    assert sees(bob, 4, 1, ended=True) == ([], 2)
    sees(bob, 3, 3, ended=True)
    assert sees(bob, 4, 1) == (["twist", "note"], 0)


def test_a_deleted_chapter_takes_no_earlier_comment_from_its_reader(say, sees, book, bob):
    say("early", 1, 3), say("late", 3, 1)
    sees(bob, 2, 2)
    delete_chapter(book.manuscript.chapters.get(number=2))
    assert sees(bob) == (["early"], 1)


def test_a_tab_from_before_a_correction_cannot_comment_by_its_old_numbers(book, browser, ann):
    old = f"/books/a/read/1/comments/?v={book.manuscript.chapters.get(number=1).text_version}"
    client, sent = browser(ann), {"paragraph": 2, "text": "He dies!"}
    assert client.post(old, sent).json()["by_paragraph"] == {"2": 1}
    correct(1, "New.", TIDE, BOATS)
    assert client.post(old, sent).status_code == 409


def test_a_comment_on_a_whole_chapter_goes_with_its_ending_when_it_is_split(say, sees, bob):
    correct(1, "One.", "Two.", TIDE, BOATS)
    say("whole", 1)
    correct(2, TIDE, BOATS)
    correct(1, "One.", "Two.")
    assert sees(bob, 1, 2, ended=True) == ([], 1)
    assert sees(bob, 2, 2, ended=True) == (["whole"], 0)
