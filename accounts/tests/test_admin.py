from django.test import Client

from accounts import tokens
from accounts.models import Member
from accounts.tests.helpers import NEW_PASSWORD, PASSWORD, reauthenticate, reauthenticated
from core.tests.browser_forms import open_form


def test_an_address_changed_by_staff_takes_the_old_ones_power_away(staff_client, delivered):
    form = {"username": "cleo", "email": "old@example.org", "password1": "a-long-enough-phrase"}
    Client().post("/accounts/signup/", form)
    page = f"/admin/accounts/member/{Member.objects.get(username='cleo').pk}/change/"
    staff_client.post(page, {"username": "cleo", "email": "New@example.org", "is_active": "on"})
    for address, gets_link in (("old@example.org", False), ("new@example.org", True)):
        Client().post("/accounts/password/reset/", {"email": address})
        assert ("/reset/key/" in delivered()[-1].body) == gets_link


def test_the_owner_cannot_lock_themselves_out(staff_client):
    page = f"/admin/accounts/member/{Member.objects.get().pk}"
    assert staff_client.post(f"{page}/change/", {"username": "owner"}).status_code == 302
    assert staff_client.post(f"{page}/delete/", {"post": "yes"}).status_code == 403
    assert staff_client.get("/admin/").status_code == 200


def test_an_owners_open_session_sets_no_password_or_address_without_their_own(make_member, ann):
    owner = make_member("owner", is_staff=True, is_superuser=True)
    reauthenticated(owner)
    (left_open := Client()).force_login(owner)
    tokens.issue_token(ann)
    page, new = (
        f"/admin/accounts/member/{ann.pk}",
        dict.fromkeys(["password1", "password2"], NEW_PASSWORD),
    )
    assert "reauthenticate" in left_open.post(f"{page}/password/", new).url
    assert "reauthenticate" in left_open.get(f"{page}/change/").url
    assert not Member.objects.get(pk=ann.pk).check_password(NEW_PASSWORD)

    reauthenticate(left_open)
    left_open.post(f"{page}/password/", new)
    assert Member.objects.get(pk=ann.pk).check_password(NEW_PASSWORD)
    assert not ann.tokens.exists()


def test_an_edit_is_saved_after_the_password_is_asked_for_again(make_member, ann):
    owner = make_member("owner", is_staff=True, is_superuser=True)
    page = f"/admin/accounts/member/{ann.pk}/change/?_changelist_filters=q%3Dann"
    form = open_form(reauthenticated(owner), page) | {"name": "Ann Elliot"}
    (later := Client()).force_login(owner)
    later.post(later.post(page, form).url, {"password": PASSWORD})
    assert Member.objects.get(pk=ann.pk).name == "Ann Elliot"
