"""A form left open undoes nothing, and a form sent twice counts once."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from lxml import html

from accounts.models import Member
from accounts.tests.helpers import reauthenticated
from core.tests.browser_forms import form_in, open_form


def test_an_older_copy_of_a_form_writes_only_what_was_changed_on_it(client, ann):
    client.force_login(ann)
    older = open_form(client, "/account/")
    client.post("/account/", open_form(client, "/account/") | {"is_private": "on", "bio": "Hi"})
    client.post("/account/", older | {"name": "Annie"})
    ann.refresh_from_db()
    assert (ann.name, ann.bio, ann.is_private) == ("Annie", "Hi", True)


def test_a_form_can_empty_a_field_and_untick_a_box(client, make_member):
    client.force_login(member := make_member("cy", bio="Hi", is_private=True))
    form = open_form(client, "/account/") | {"bio": ""}
    del form["is_private"]
    client.post("/account/", form)
    member.refresh_from_db()
    assert (member.bio, member.is_private) == ("", False)


@pytest.fixture
def owner(make_member):
    return reauthenticated(make_member("boss", is_staff=True, is_superuser=True))


def test_an_older_admin_form_neither_reactivates_a_member_nor_takes_their_role(owner, ann):
    path = f"/admin/accounts/member/{ann.pk}/change/"
    older = open_form(owner, path)
    Member.objects.filter(pk=ann.pk).update(is_active=False)
    ann.groups.add(Group.objects.create(name="Helpers"))
    assert owner.post(path, older | {"name": "Annie"}).status_code == 302
    ann.refresh_from_db()
    assert (ann.name, ann.is_active, ann.groups.count()) == ("Annie", False, 1)


def test_a_first_tick_in_a_list_survives_an_error_elsewhere(owner, ann):
    path, group = f"/admin/accounts/member/{ann.pk}/change/", Group.objects.create(name="Helpers")
    wrong = open_form(owner, path) | {"groups": group.pk, "email": "no address"}
    shown_again = form_in(owner.post(path, wrong))
    assert owner.post(path, shown_again | {"email": ""}).status_code == 302
    assert ann.groups.get() == group


def same_browser(client):
    """As it was before the first click's answer arrived."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return twin


def test_a_double_click_on_sign_up_makes_one_member_and_signs_them_in(client, race):
    form = open_form(client, "/accounts/signup/")
    form |= {"username": "cleo", "email": "cleo@example.org", "password1": "a-long-enough-phrase"}
    clicks = [same_browser(client) for _ in range(3)]
    answers = race([lambda each=each: each.post("/accounts/signup/", form) for each in clicks])
    assert [answer.status_code for answer in answers] == [302] * 3
    assert Member.objects.count() == 1
    assert [each.get("/account/").status_code for each in clicks] == [200] * 3


def test_a_form_counts_again_after_another_one(client, ann):
    client.force_login(ann)
    first = open_form(client, "/account/") | {"name": "One"}
    client.post("/account/", first)
    client.post("/account/", open_form(client, "/account/") | {"name": "Two"})
    client.post("/account/", first)
    ann.refresh_from_db()
    assert ann.name == "One"


def test_another_browser_is_not_given_the_answer(client, db):
    form = open_form(client, "/accounts/signup/")
    form |= {"username": "cleo", "email": "cleo@example.org", "password1": "a-long-enough-phrase"}
    assert client.post("/accounts/signup/", form).status_code == 302
    other = Client(enforce_csrf_checks=True)
    other.get("/accounts/signup/")
    assert other.post("/accounts/signup/", form).status_code == 403


def not_restored_after_back(client, path):
    page = html.fromstring(client.get(path, follow=True).text)
    return set(page.xpath("//*[@id='content']//*[@autocomplete='off']/@name"))


def test_back_restores_typed_text_in_the_admin_but_no_old_choice(staff_client, make_book):
    path = f"/admin/shop/book/{make_book('a').pk}/change/"
    names = not_restored_after_back(staff_client, path)
    assert names >= {"stock", "is_listed"} and not names & {"title", "description"}


def test_back_restores_a_choice_that_nothing_stored_can_replace(staff_client, make_book):
    """Or saving a new chapter again would withdraw it to a draft."""
    path = f"/admin/shop/manuscript/{make_book('a').pk}/chapters/add/"
    assert not not_restored_after_back(staff_client, path)
