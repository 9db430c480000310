from functools import partial

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Group
from django.urls import reverse

from accounts import roles
from accounts.models import Mail, Member
from accounts.moderation import kinds
from accounts.moderation import services as moderation
from accounts.moderation.models import Report
from accounts.moderation.services import decide_report
from core.errors import Conflict
from core.redis.client import redis
from core.tests.browser_forms import open_form
from messenger.clubs.services import join_club, start_club
from messenger.conversations import groups
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, post_message, send_message
from messenger.moderation import services, subjects
from messenger.notices.models import Notice
from messenger.tests.helpers import erase, signed_in
from shop.desk.roles import appoint_assistant
from social.graph.queries import blocked_either_way
from social.graph.services import block_member

QUEUE = "/admin/accounts/report/"
SPAM = {"reason": "spam"}
RUDE = "<b>Rude</b> 𠮷"
RUDE_AS_TEXT = "&lt;b&gt;Rude&lt;/b&gt; 𠮷"


def route(message):
    return f"/conversations/{message.conversation_id}/messages/{message.seq}/report"


def page(message):
    return reverse("messenger:report_message", args=[message.conversation_id, message.seq])


def report(member, message):
    subject = subjects.message_subject(member, message.conversation_id, message.seq)
    return services.submit_report(member, subject, "spam")


def case(filed):
    return f"{QUEUE}{filed.pk}/change/"


@pytest.fixture
def mod(make_member):
    member = make_member("mod")
    roles.appoint_moderator(member)
    return member


@pytest.fixture
def rude(ann, bob):
    send_message(sender=ann, recipient=bob, text="A secret before", key="1")
    message = send_message(sender=bob, recipient=ann, text=RUDE, key="2")
    send_message(sender=bob, recipient=ann, text="A secret after", key="3")
    return message


@pytest.mark.main_flow
def test_a_moderator_sees_only_the_reported_message_and_removes_it(api, ann, rude, mod):
    reporter, moderator = signed_in(ann), signed_in(mod)
    assert RUDE_AS_TEXT in reporter.get(page(rude)).text
    reporter.post(page(rude), {"reason": "harassment", "note": "<i>Again</i>"})
    filed = Report.objects.get()
    assert moderator.get("/admin/").context["open_reports"] == 1
    for shown in (moderator.get(QUEUE).text, moderator.get(case(filed)).text):
        assert RUDE_AS_TEXT in shown
        assert "secret" not in shown
        assert "<i>Again" not in shown
    assert moderator.get(f"/messages/{rude.conversation_id}/").status_code == 404

    moderator.post(case(filed), {"outcome": "removed"})
    filed.refresh_from_db()
    assert (filed.outcome, filed.decided_by, bool(filed.decided_at)) == ("removed", "mod", True)
    removed, _after, notice = api(ann)("GET", "/inbox").json()["items"]
    assert (removed["text"], removed["is_deleted"]) == ("", True)
    assert "removed what you reported" in notice["text"]
    assert RUDE_AS_TEXT not in moderator.get(QUEUE).text
    assert RUDE_AS_TEXT in moderator.get(f"{QUEUE}?state=decided").text
    assert "Decided by @mod" in moderator.get(case(filed)).text


def test_deleting_the_message_or_both_accounts_hides_nothing(ann, bob, rude, mod):
    filed = report(ann, rude)
    erase(rude)
    Member.objects.filter(pk__in=[ann.pk, bob.pk]).delete()
    shown = signed_in(mod).get(case(filed)).text
    assert RUDE_AS_TEXT in shown
    assert "@bob" in shown
    signed_in(mod).post(case(filed), {"outcome": "removed"})
    assert Report.objects.get().outcome == "removed"


def test_only_what_a_member_can_read_can_be_reported(api, ann, bob, cat, rude, make_member):
    assert api(cat)("POST", route(rude), SPAM).status_code == 404
    assert signed_in(cat).get(page(rude)).status_code == 404
    assert api(bob)("POST", route(rude), SPAM).status_code == 422
    early = groups.start_group(bob, [cat, make_member("dan")], Draft("Early", "g"))
    groups.add_to_group(participant_for(bob, early.conversation_id), [ann])
    assert api(ann)("POST", route(early), SPAM).status_code == 404
    block_member(cat, bob)
    withheld = post_message(participant_for(bob, early.conversation_id), Draft("Late", "h"))
    assert api(cat)("POST", route(withheld), SPAM).status_code == 404
    erase(rude)
    assert api(ann)("POST", route(rude), SPAM).status_code == 409
    assert (
        signed_in(ann).get(f"/messages/{rude.conversation_id}/{10**30}/report/").status_code == 404
    )
    assert not Report.objects.exists()


def test_an_outsider_reports_only_what_a_club_said_in_the_open(api, ann, bob):
    club = start_club(bob, name="Poets", is_private=True)
    private = post_message(participant_for(bob, club.pk), Draft("Between us", "1"))
    assert api(ann)("POST", route(private), SPAM).status_code == 404
    api(bob)("PATCH", f"/clubs/{club.pk}", {"is_private": False})
    public = post_message(participant_for(bob, club.pk), Draft("Buy now", "2"))
    assert api(ann)("POST", route(private), SPAM).status_code == 404
    assert signed_in(ann).post(page(public), SPAM).url == club.get_absolute_url()
    assert Report.objects.get().copy == "Buy now"


@pytest.mark.parametrize("body", [{}, {"reason": "dull"}, {**SPAM, "note": "x" * 1001}])
def test_a_bad_report_gets_a_reason_and_keeps_what_was_typed(api, ann, rude, body):
    assert api(ann)("POST", route(rude), body).status_code == 422
    shown = signed_in(ann).post(page(rude), {"note": "Mine", **body})
    assert shown.context["form"].errors
    assert body.get("note", "Mine") in shown.text
    assert not Report.objects.exists()


def test_report_and_block(api, ann, bob, cat, rude):
    signed_in(ann).post(page(rude), {**SPAM, "block": "1"})
    api(cat)("POST", "/people/bob/report", SPAM)
    assert blocked_either_way(bob) == {ann.pk}
    api(cat)("POST", "/people/bob/report", {**SPAM, "block": True})
    assert blocked_either_way(bob) == {ann.pk, cat.pk}
    assert Report.objects.count() == 2


def test_blocking_first_does_not_escape_a_report(api, ann, bob, rude):
    block_member(bob, ann)
    assert api(ann)("POST", route(rude), SPAM).status_code == 201
    assert signed_in(ann).post("/people/bob/report/", SPAM, follow=True).status_code == 200
    assert Report.objects.count() == 2


def test_simultaneous_reports_by_one_member_are_one(ann, rude, race):
    assert set(race([partial(report, ann, rude)] * 4)) == {Report.objects.get()}


def test_reports_are_limited_in_sql(api, ann, bob, cat, monkeypatch):
    monkeypatch.setattr(moderation, "REPORTS_A_DAY", 1)
    api(ann)("POST", "/people/bob/report", SPAM)
    redis().flushall()
    for refused in (
        api(ann)("POST", "/people/cat/report", SPAM),
        signed_in(ann).post("/people/cat/report/", SPAM),
    ):
        assert (refused.status_code, int(refused["Retry-After"]) > 86_000) == (429, True)
    assert api(ann)("POST", "/people/bob/report", SPAM).status_code == 201


def test_reports_of_one_thing_wait_as_one_and_are_decided_once(ann, bob, cat, mod, race):
    message = groups.start_group(bob, [ann, cat], Draft("Buy now", "g"))
    filed = [report(member, message) for member in (ann, cat)]
    assert signed_in(mod).get(QUEUE).context["cl"].result_count == 1
    outcomes = zip(filed, ("dismissed", "removed"), strict=True)
    results = race([partial(decide_report, each, outcome, by=mod) for each, outcome in outcomes])
    assert sum(isinstance(result, Conflict) for result in results) == 1
    (outcome,) = set(Report.objects.values_list("outcome", flat=True))
    message.refresh_from_db()
    assert bool(message.deleted_at) == (outcome == "removed")
    assert {notice.member for notice in Notice.objects.filter(kind="report")} == {ann, cat}


def test_dismissing_leaves_the_message(api, ann, rude, mod):
    decide_report(report(ann, rude), "dismissed", by=mod)
    rude.refresh_from_db()
    assert rude.text == RUDE
    assert api(ann)("GET", "/reports").json()["items"][0]["state"] == "dismissed"
    assert "No action" in signed_in(ann).get("/account/messages/").text


def test_deactivating_ends_sessions_and_tokens_and_is_not_told(api, ann, bob, rude, mod):
    browser, program = signed_in(bob), api(bob)
    signed_in(mod).post(case(report(ann, rude)), {"outcome": "deactivated"})
    assert browser.get("/account/").status_code == 302
    assert program("GET", "/me").status_code == 401
    assert api(ann)("GET", "/reports").json()["items"][0]["state"] == "removed"


@pytest.mark.parametrize("rank", ["is_staff", "is_superuser"])
def test_staff_cannot_be_deactivated(ann, bob, rude, staff_client, rank):
    Member.objects.filter(pk=bob.pk).update(**{rank: True})
    shown = staff_client.post(case(report(ann, rude)), {"outcome": "deactivated"}, follow=True)
    assert "not on the staff" in shown.text
    assert Report.objects.get().is_open
    assert Member.objects.get(pk=bob.pk).is_active


def test_a_profile_is_copied_and_cleared_and_a_rewritten_one_is_new(ann, bob, mod):
    assert "/people/bob/report/" in signed_in(ann).get("/people/bob/").text
    for bio in ("Cheap pills", "Cheap pills", "Cheaper pills"):
        bob.bio = bio
        bob.save()
        filed = moderation.file_report(ann, kinds.profile_subject(bob), "spam")
    assert Report.objects.count() == 2
    decide_report(filed, "removed", by=mod)
    bob.refresh_from_db()
    assert (bob.name, bob.bio, bob.is_active) == ("", "", True)
    assert filed.copy == "@bob\nBob\nCheaper pills"


def test_a_shop_assistant_cannot_reach_the_queue(ann, cat, rude):
    filed = report(ann, rude)
    appoint_assistant(cat)
    assistant = signed_in(cat)
    assert QUEUE not in assistant.get("/admin/").text
    for address in (QUEUE, case(filed), f"{QUEUE}{filed.pk}/history/"):
        assert assistant.get(address).status_code == 403
    assert assistant.post(case(filed), {"outcome": "removed"}).status_code == 403


def test_a_moderator_reaches_nothing_else_nor_reports_about_themselves(ann, mod):
    filed = moderation.file_report(ann, kinds.profile_subject(mod), "spam")
    moderator = signed_in(mod)
    assert moderator.get("/admin/").context["open_reports"] == 0
    assert moderator.post(case(filed), {"outcome": "dismissed"}).status_code == 404
    for address in ("shop/order", "accounts/member", "messenger/conversation"):
        assert moderator.get(f"/admin/{address}/").status_code == 403


def test_the_owner_appoints_and_dismisses_moderators(ann, staff_client):
    def act(action):
        staff_client.post("/admin/accounts/member/", {"action": action, "_selected_action": ann.pk})
        return signed_in(ann).get(QUEUE).status_code

    assert (act("appoint_moderators"), act("dismiss_moderators")) == (200, 302)
    form = {"username": "ann", "is_active": "on", "groups": Group.objects.get(name="Moderator").pk}
    staff_client.post(f"/admin/accounts/member/{ann.pk}/change/", form)
    assert signed_in(ann).get(QUEUE).status_code == 200


@pytest.mark.parametrize("where", ["group", "club"])
@pytest.mark.parametrize("author_blocks", [True, False])
def test_what_was_posted_before_a_block_can_be_reported(api, ann, bob, cat, where, author_blocks):
    if where == "group":
        pk = groups.start_group(cat, [ann, bob], Draft("Hello", "g")).conversation_id
    else:
        pk = (club := start_club(cat, name="Poets")).pk
        join_club(club, ann), join_club(club, bob)
    threat = post_message(participant_for(bob, pk), Draft("A threat", "1"))
    block_member(*((bob, ann) if author_blocks else (ann, bob)))
    later = post_message(participant_for(bob, pk), Draft("Behind the block", "2"))
    for path in [f"/messages/{pk}/", *[f"/clubs/{pk}/"] * (where == "club")]:
        shown = signed_in(ann).get(path).text
        assert (page(threat) in shown, page(later) in shown) == (True, False)
    assert "A threat" in signed_in(ann).get(page(threat)).text
    assert api(ann)("POST", route(threat), SPAM).status_code == 201
    assert api(ann)("POST", route(later), SPAM).status_code == 404
    assert (Report.objects.get().copy, Report.objects.get().author) == ("A threat", bob)


def test_removing_its_target_does_not_escape_a_report(api, ann, bob, cat):
    threat = groups.start_group(bob, [ann, cat], Draft("A threat", "g"))
    api(bob)("DELETE", f"/conversations/{threat.conversation_id}/members/ann")
    later = post_message(
        participant_for(bob, threat.conversation_id), Draft("Behind her back", "1")
    )
    shown = signed_in(ann).get(ann.notices.get().url).text
    assert (page(threat) in shown, "Behind her back" in shown) == (True, False)
    assert signed_in(ann).post(page(threat), SPAM, follow=True).status_code == 200
    assert api(ann)("POST", route(later), SPAM).status_code == 404
    assert Report.objects.get().copy == "A threat"


def test_a_groups_name_is_reported_and_removed(api, ann, bob, cat, mod):
    group = groups.start_group(cat, [ann, bob], Draft("Hello", "g"), title="Readers").conversation
    groups.rename_group(participant_for(bob, group.pk), "A slur")
    block_member(bob, ann)
    path, api_route = f"/messages/{group.pk}/group/report/", f"/conversations/{group.pk}/report"
    assert path in signed_in(ann).get(f"/messages/{group.pk}/group/").text
    assert api(mod)("POST", api_route, SPAM).status_code == 404
    assert api(cat)("POST", api_route, SPAM).status_code == 201
    signed_in(ann).post(path, SPAM)
    filed = Report.objects.get(reporter=ann)
    assert (filed.copy, filed.author) == ("A slur", bob)
    decide_report(filed, "removed", by=mod)
    assert "A slur" not in signed_in(cat).get(group.get_absolute_url()).text


def test_reporting_again_adds_a_new_reason(api, ann, rude, mod):
    first = api(ann)("POST", route(rude), SPAM).json()
    signed_in(ann).post(page(rude), {"reason": "harassment", "note": "He knows my street"})
    assert api(ann)("POST", route(rude), SPAM).json() == first
    shown = signed_in(mod).get(case(Report.objects.first()))
    assert "Spam or a scam" in shown.text and "He knows my street" in shown.text
    assert (Report.objects.count(), shown.context["count"]) == (2, 1)

    decide_report(Report.objects.first(), "dismissed", by=mod)
    assert ann.notices.count() == 1
    again = signed_in(ann).post(page(rude), SPAM, follow=True).text
    assert "already decided" in again and "have your report" not in again
    new = signed_in(ann).post(page(rude), {**SPAM, "note": "It goes on"}, follow=True).text
    assert "have your report" in new
    assert signed_in(mod).get(QUEUE).context["cl"].result_count == 1


def test_words_that_are_put_back_after_their_removal_are_reported_anew(api, ann, bob, mod):
    api(ann)("POST", "/people/bob/report", SPAM)
    decide_report(Report.objects.get(), "removed", by=mod)
    Member.objects.filter(pk=bob.pk).update(name="Bob")
    assert api(ann)("POST", "/people/bob/report", SPAM).json()["state"] == "open"


def test_a_rewritten_profile_is_shown_and_never_erased_unseen(ann, bob, mod):
    def rewrite(bio):
        Member.objects.filter(pk=bob.pk).update(bio=bio)
        bob.refresh_from_db()

    rewrite("Cheap pills")
    filed, moderator = (
        moderation.file_report(ann, kinds.profile_subject(bob), "spam"),
        signed_in(mod),
    )
    older = open_form(moderator, case(filed))
    rewrite("I like Melville")
    for form in (older, {}):
        shown = moderator.post(case(filed), form | {"outcome": "removed"}, follow=True).text
        assert "Cheap pills" in shown and "I like Melville" in shown
        assert Member.objects.get(pk=bob.pk).bio and Report.objects.get().is_open
    form = open_form(moderator, case(filed)) | {"outcome": "removed"}
    moderator.post(case(filed), form)
    assert Member.objects.get(pk=bob.pk).bio == ""
    told = bob.notices.get().text
    assert "moderator removed" in told and "I like Melville" in told and "ann" not in told
    del form["csrfmiddlewaretoken"]
    assert moderator.post(case(filed), form).url == QUEUE


def test_a_reason_added_meanwhile_is_not_dismissed_unseen(api, ann, rude, mod):
    filed, moderator = report(ann, rude), signed_in(mod)
    older = open_form(moderator, case(filed))
    api(ann)("POST", route(rude), {"reason": "harassment"})
    moderator.post(case(filed), older | {"outcome": "dismissed"})
    assert set(Report.objects.values_list("outcome", flat=True)) == {"dismissed", "open"}


def test_a_clubs_moderators_are_told_and_a_deactivated_author_is_mailed(api, ann, bob, rude, mod):
    club = start_club(bob, name="Cheap pills")
    api(ann)("POST", f"/clubs/{club.pk}/report", SPAM)
    decide_report(Report.objects.get(), "removed", by=mod)
    assert "Cheap pills" in bob.notices.get().text
    EmailAddress.objects.create(user=bob, email="bob@example.org", primary=True, verified=True)
    decide_report(report(ann, rude), "deactivated", by=mod)
    assert "deactivated" in Mail.objects.get(to="bob@example.org").body


def test_nobody_is_told_of_a_removal_that_did_not_happen(ann, bob, rude, mod):
    filed = report(ann, rude)
    erase(rude)
    assert "no longer there" in signed_in(mod).get(case(filed)).text
    decide_report(filed, "removed", by=mod)
    assert not bob.notices.exists()
