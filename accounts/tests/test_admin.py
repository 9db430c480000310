from django.test import Client

from accounts.models import Member


def test_an_address_changed_by_staff_takes_the_old_ones_power_away(staff_client, mailoutbox):
    form = {"username": "cleo", "email": "old@example.org", "password1": "a-long-enough-phrase"}
    Client().post("/accounts/signup/", form)
    page = f"/admin/accounts/member/{Member.objects.get(username='cleo').pk}/change/"
    staff_client.post(page, {"username": "cleo", "email": "New@example.org", "is_active": "on"})
    for address, gets_link in (("old@example.org", False), ("new@example.org", True)):
        Client().post("/accounts/password/reset/", {"email": address})
        assert ("/reset/key/" in mailoutbox[-1].body) == gets_link


def test_the_owner_cannot_lock_themselves_out(staff_client):
    page = f"/admin/accounts/member/{Member.objects.get().pk}"
    assert staff_client.post(f"{page}/change/", {"username": "owner"}).status_code == 302
    assert staff_client.post(f"{page}/delete/", {"post": "yes"}).status_code == 403
    assert staff_client.get("/admin/").status_code == 200
