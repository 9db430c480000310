from functools import partial

import pytest
from django.http import Http404

from accounts.models import Member
from accounts.moderation.kinds import KINDS
from accounts.moderation.models import Report
from core.errors import Invalid
from core.outbox import deliver_events
from core.templatetags.jinja import render_jinja
from core.tests.outbox import dying_after_the_commit
from social.graph.models import Follow
from social.graph.services import block_member, follow_member
from social.reviews import queries, services
from social.shelves.models import Entry, Review
from social.shelves.services import change_entry

FOLD = '<details class="spoiler"><summary>Spoiler</summary>'


def review_text(text, length=None):
    values = {"review": Review(pk=1, text=text, entry=Entry(member=Member())), "length": length}
    html = render_jinja("social/reviews/_text.jinja", values)
    return html.partition('as-typed">')[2].partition("</div>")[0]


@pytest.mark.parametrize(
    ("text", "length", "html"),
    [
        ("<b>a</b> ||<i>|| c", None, f"&lt;b&gt;a&lt;/b&gt;{FOLD}&lt;i&gt;</details>c"),
        ("a ||never\nclosed", None, f"a{FOLD}never\nclosed</details>"),
        ("a ||the butler|| did it", 10, f"a{FOLD}the bu…</details>"),
        ("a | b", None, "a | b"),
    ],
)
def test_a_review_is_text_with_its_spoilers_folded(text, length, html):
    assert review_text(text, length) == html


def test_past_the_last_fold_the_rest_is_hidden():
    html = review_text("||a|| " * 60 + "||end||")
    assert html.count("<details") == 51 and html.endswith("end||</details>")


def test_a_spoiling_review_is_folded_whole(bob, book, client):
    services.write_review(bob, book, "She marries him.", has_spoilers=True)
    folded = client.get("/books/a/").text.split('<details class="spoiler">')[1]
    assert "She marries him." in folded.split("</details>")[0]


def test_toggling_a_like_strengthens_and_tells_once(ann, bob, review, browser_of):
    follow_member(ann, bob)
    click = partial(browser_of(ann).post, f"/reviews/{review.pk}/like/", follow=True)
    assert "1 like" in click().text
    weight = Follow.objects.get().weight
    assert "1 like" not in click({"unlike": ""}).text
    assert "1 like" in click().text
    assert Follow.objects.get().weight == weight > 1
    notice = bob.notices.get(kind="review-like")
    assert notice.text == "Ann (@ann) likes your review of Middlemarch."


def test_likes_at_once_count_once_for_each_member(ann, bob, review, make_member, race):
    follow_member(ann, bob)
    race([partial(services.like_review, liker, review) for liker in [ann, make_member("cat")] * 3])
    assert queries.visible_review(None, review.pk).like_count == 2
    assert Follow.objects.get().weight == pytest.approx(1.45, abs=0.01)
    assert bob.notices.filter(kind="review-like").count() == 2


def test_nobody_likes_their_own_review_or_one_just_hidden(ann, bob, review):
    with pytest.raises(Invalid):
        services.like_review(bob, review)
    block_member(bob, ann)
    with pytest.raises(Http404):
        services.like_review(ann, review)


def test_beat_tells_of_a_like_that_was_missed(ann, bob, review):
    with dying_after_the_commit():
        services.like_review(ann, review)
    assert not bob.notices.exists()
    deliver_events()
    assert bob.notices.get().url == review.get_absolute_url()


def test_reviews_are_sorted_by_date_or_by_likes(ann, book, review, api):
    services.write_review(ann, book, "Later")
    services.like_review(ann, review)
    for query, author in [("", "ann"), ("sort=liked", "bob"), ("offset=1", "bob")]:
        first = api()("GET", f"/books/a/reviews?{query}").json()["items"][0]
        assert first["author"]["username"] == author


@pytest.mark.parametrize(
    ("text", "has_spoilers", "is_folded"),
    [("She leaves.", True, True), ("Sad: ||she leaves||", False, True), ("Sad.", False, False)],
)
def test_the_report_page_folds_spoilers(ann, bob, book, browser_of, text, has_spoilers, is_folded):
    review = services.write_review(bob, book, text, has_spoilers=has_spoilers)
    page = browser_of(ann).get(f"/reviews/{review.pk}/report/").text
    assert text in page
    assert (text in page.partition('<details class="spoiler">')[2]) == is_folded


def test_a_report_keeps_its_copy_and_removal_keeps_the_rating(
    ann, bob, book, review, browser_of, api
):
    browser_of(ann).post(f"/reviews/{review.pk}/report/", {"reason": "spam"})
    services.write_review(bob, book, "Other words")
    assert api(ann)("POST", f"/reviews/{review.pk}/report", {"reason": "spam"}).status_code == 201
    reports = Report.objects.order_by("pk")
    assert [report.copy for report in reports] == ["Worth every page.", "Other words"]
    for report in reports:
        KINDS[report.kind].remove(report.thing)
    assert not Review.objects.exists() and bob.entries.get().rating == 4


@pytest.mark.parametrize(
    ("text", "audience", "is_in_reach"),
    [("Rewritten", "everyone", True), ("Rewritten", "only-me", False), (None, "only-me", True)],
)
def test_a_moderator_sees_a_rewritten_review_unless_it_is_private(
    ann, bob, book, review, api, staff_client, text, audience, is_in_reach
):
    api(ann)("POST", f"/reviews/{review.pk}/report", {"reason": "spam"})
    change_entry(bob, book, audience=audience)
    services.write_review(bob, book, text or review.text)
    report = Report.objects.get()
    page = staff_client.get(f"/admin/accounts/report/{report.pk}/change/").text
    assert "Worth every page." in page
    assert ("Rewritten" in page) == bool(text and is_in_reach)
    KINDS[report.kind].remove(report.thing)
    assert Review.objects.exists() != is_in_reach
