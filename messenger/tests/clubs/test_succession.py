"""A club whose only moderator is deactivated, or whose members are deleted."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Member
from accounts.moderation import kinds
from accounts.moderation.services import decide_report, file_report
from core.tests.browser_forms import open_form
from messenger.clubs import services
from messenger.clubs.queries import club_host, club_members
from messenger.tasks import follow_staff_changes


def deactivate(member):
    member.is_active = False
    member.save()


@pytest.mark.parametrize("route", ["admin", "report", "sql"])
def test_the_longest_standing_member_takes_over(club, ann, bob, cat, staff_client, route):
    services.invite_to_club(club, ann, cat)
    if route == "admin":
        path = f"/admin/accounts/member/{ann.pk}/change/"
        form = open_form(staff_client, path)
        del form["is_active"]
        staff_client.post(path, form)
    elif route == "report":
        decide_report(file_report(bob, kinds.profile_subject(ann), "spam"), "deactivated", by=cat)
    else:
        Member.objects.filter(pk=ann.pk).update(is_active=False)
        follow_staff_changes()
    assert club_host(club) == bob
    assert bob.notices.filter(text__contains="now a moderator").count() == 1
    assert not club.non_members.exists()


def test_a_confirmed_member_comes_first(ann, bob, stranger):
    club = services.start_club(ann, name="Club")
    services.join_club(club, stranger), services.join_club(club, bob)
    deactivate(ann)
    assert club_host(club) == bob


def test_a_club_with_nobody_else_waits_and_promises_nothing(api, ann, bob):
    club, private = (services.start_club(ann, name=str(n), is_private=n) for n in (False, True))
    deactivate(ann)
    assert api(bob)("PUT", f"/clubs/{private.pk}/membership").status_code == 409
    assert api(bob)("PUT", f"/clubs/{club.pk}/membership").json() == {"status": "moderator"}


def test_many_leave_in_as_few_queries_as_one(club, make_member):
    def queries_for(names):
        going = [make_member(name) for name in names]
        for member in going:
            services.join_club(club, member)
        with CaptureQueriesContext(connection) as queries:
            services.leave_all_clubs([member.pk for member in going])
        assert not club_members(club).filter(member__in=going).exists()
        return len(queries)

    assert queries_for(["dan", "eve", "fay"]) == queries_for(["gus"])
