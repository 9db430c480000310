"""What a member does in the browser."""

import re

from django.test import Client

from accounts.models import Member

PASSWORD, NEW_PASSWORD = "a-long-enough-phrase", "another-phrase-9"


def sign_up(client, username="Cleo", email="cleo@example.org"):
    form = {"username": username, "email": email, "password1": PASSWORD}
    return client.post("/accounts/signup/", form)


def sign_in(client, login, password=PASSWORD):
    return client.post("/accounts/login/", {"login": login, "password": password})


def is_signed_in(client):
    return client.get("/account/").status_code == 200


def reauthenticate(client, password=PASSWORD):
    response = client.post("/accounts/reauthenticate/", {"password": password})
    assert response.status_code == 302, response


def reauthenticated(member, client=None):
    """A browser in which the member has just typed their password again, which this sets."""
    client = client or Client()
    member.set_password(PASSWORD)
    Member.objects.filter(pk=member.pk).update(password=member.password)
    client.force_login(member)
    reauthenticate(client)
    return client


def link_in(mail):
    return re.search(r"/accounts/(password/reset/key|confirm-email)/\S+", mail.body)[0]


def ask_for_reset(email, client=None):
    return (client or Client()).post("/accounts/password/reset/", {"email": email}, follow=True)


def reset_password(client, mail, **more):
    new = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD, **more}
    return client.post(client.get(link_in(mail)).url, new)
