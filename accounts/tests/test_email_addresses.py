"""Confirming and changing an address, and resetting a password through it."""

from datetime import timedelta
from importlib import import_module

import pytest
from allauth.account.models import EmailAddress
from django.apps import apps
from django.test import Client
from django.utils import timezone

from accounts import services, tokens
from accounts.mail import failing_mail, send_due_mail
from accounts.models import Mail, Member
from accounts.tests.helpers import (
    NEW_PASSWORD,
    PASSWORD,
    ask_for_reset,
    is_signed_in,
    link_in,
    reauthenticate,
    reset_password,
    sign_in,
    sign_up,
)
from core.redis.rate_limit import Rate

OLD, NEW = "cleo@example.org", "new@example.org"


def cleo():
    return Member.objects.get(username="Cleo")


def press(client, button, email=NEW):
    return client.post("/accounts/email/", {f"action_{button}": "", "email": email}, follow=True)


def to(address, mails):
    (mail,) = [mail for mail in mails if mail.to == [address]]
    return mail


@pytest.fixture
def newcomer(client, delivered):
    """Cleo's browser. She has signed up, and has not opened the link."""
    sign_up(client)
    (client.welcome,) = delivered()
    return client


@pytest.fixture
def member(newcomer):
    newcomer.post(link_in(newcomer.welcome))
    return newcomer


def test_an_open_session_cannot_change_the_address_without_the_password(member, delivered):
    asked = press(member, "add")
    assert asked.request["PATH_INFO"] == "/accounts/reauthenticate/"
    assert EmailAddress.objects.count() == 1 and delivered() == []
    member.post("/accounts/reauthenticate/", {"password": PASSWORD, "next": "/accounts/email/"})
    mails = delivered()
    assert "asked to change" in to(OLD, mails).body and cleo().email == OLD
    member.post(link_in(to(NEW, mails)))
    assert "has been changed" in to(OLD, delivered()).body and cleo().email == NEW
    assert list(EmailAddress.objects.values_list("email", "primary", "verified")) == [
        (NEW, True, True)
    ]


def test_no_reset_goes_to_a_pending_address(member, delivered):
    reauthenticate(member)
    press(member, "add")
    press(member, "primary")
    ask_for_reset(NEW)
    assert not any("/reset/key/" in mail.body for mail in delivered())


@pytest.mark.parametrize("way", ["sign out", "change password", "reset password"])
def test_throwing_an_intruder_out_cancels_their_change_of_address(member, delivered, way):
    reauthenticate(member)
    press(member, "add")
    link = link_in(to(NEW, delivered()))
    if way == "sign out":
        member.post("/account/devices/revoke/")
    elif way == "change password":
        new = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
        member.post("/accounts/password/change/", new)
    else:
        ask_for_reset(OLD)
        reset_password(member, *delivered())
    Client().post(link)
    assert cleo().email == OLD and is_signed_in(member)


def test_another_members_unconfirmed_address_is_refused_as_at_sign_up(member):
    sign_up(Client(), "Dora", NEW)
    reauthenticate(member)
    assert "already has this address" in press(member, "add", NEW.upper()).text
    assert "already has this address" in sign_up(Client(), "Eve", NEW).text
    assert EmailAddress.objects.filter(email=NEW).count() == 1


def test_a_change_from_an_unconfirmed_address_can_be_cancelled(newcomer):
    reauthenticate(newcomer)
    assert "Cancel the change" in press(newcomer, "add").text and cleo().email == OLD
    press(newcomer, "remove", OLD)  # An older tab, or a made-up form.
    assert cleo().email == OLD
    assert "Cancel the change" not in press(newcomer, "remove").text
    newcomer.post(link_in(newcomer.welcome))
    assert cleo().is_confirmed and EmailAddress.objects.get().email == OLD


def test_a_mistyped_address_is_mended_by_confirming_the_right_one(newcomer, delivered):
    reauthenticate(newcomer)
    press(newcomer, "add")
    Client().post(link_in(to(NEW, delivered())))
    assert (cleo().email, cleo().is_confirmed) == (NEW, True)


def test_a_pending_address_is_not_kept_from_its_holder(member, delivered):
    reauthenticate(member)
    press(member, "add")
    delivered()
    sign_up(holder := Client(), "Dora", NEW)
    holder.post(link_in(*delivered()))
    assert EmailAddress.objects.get(email=NEW, verified=True).user.username == "Dora"


def test_the_holder_of_an_address_takes_back_an_account_made_with_it(newcomer, delivered):
    secret, holder = tokens.issue_token(cleo()), Client()
    assert 'href="/accounts/password/reset/"' in sign_up(holder, "Dora").text
    ask_for_reset(OLD, holder)
    reset_password(holder, *delivered())
    assert (
        is_signed_in(holder) and not is_signed_in(newcomer) and not tokens.member_for_token(secret)
    )
    assert cleo().is_confirmed and EmailAddress.objects.get().verified


@pytest.mark.parametrize("login", ["CLEO", OLD])
def test_a_reset_ends_a_lock_out_and_signs_in(member, delivered, login):
    guest = Client()
    *_, refused = [sign_in(guest, login, "wrong") for _ in range(6)]
    assert "in 5 minutes" in refused.text
    ask_for_reset(OLD)
    reset_password(guest, *delivered())
    assert is_signed_in(guest)
    assert sign_in(Client(), login, NEW_PASSWORD).status_code == 302


@pytest.mark.parametrize("trouble", ["refuses", "hangs"])
def test_pages_neither_fail_nor_say_sent_while_the_mail_server_is_in_trouble(
    db, client, request, trouble
):
    if trouble == "refuses":
        request.getfixturevalue("mail_server")()
    else:
        request.getfixturevalue("silent_server")
    sign_up(client, email="nobody@example.org")
    reauthenticate(client)
    guest = Client()
    changing = press(client, "add", "nobody2@example.org")
    for page in (changing, client.get("/account/"), ask_for_reset("nobody@example.org", guest)):
        assert "is queued" in page.text and "has been sent" not in page.text
    send_due_mail()
    done = guest.get("/accounts/password/reset/done/")
    for page in (client.get("/accounts/email/"), client.get("/account/"), done):
        assert "could not be sent yet" in page.text and "has been sent" not in page.text
    assert failing_mail().count() == 4


def test_the_reset_page_is_the_same_for_an_address_with_no_account(member, delivered):
    def pages(email):
        before = ask_for_reset(email, guest := Client())
        delivered()
        both = before, guest.get("/accounts/password/reset/done/")
        return [page.text.partition("<main")[2].replace(email, "") for page in both]

    assert pages(OLD) == pages(NEW)
    assert "has been sent" in pages(NEW)[1]


def test_a_live_site_with_no_mail_server_says_so_and_logs_no_link(
    db, client, no_mail_server, settings, capsys, caplog
):
    settings.SITE_URL = "http://shop.example"
    sign_up(client)
    asked = ask_for_reset(OLD)
    send_due_mail()
    assert "cannot send mail yet" in asked.text
    page = client.get("/account/").text
    assert "cannot send mail yet" in page and "staff can confirm you" in page
    assert "/accounts/" not in capsys.readouterr().out + caplog.text
    assert failing_mail().count() == 2


def test_a_trial_site_says_that_the_link_is_in_the_terminal(db, client, no_mail_server, capsys):
    sign_up(client)
    send_due_mail()
    assert "printed in its terminal" in client.get("/account/").text
    assert "/accounts/confirm-email/" in capsys.readouterr().out and not cleo().is_confirmed


def test_settings_say_what_is_held_back_and_send_the_link_again(newcomer, delivered):
    Mail.objects.update(expires_at=timezone.now())
    page = newcomer.get("/account/").text
    assert "Until then" in page and "has expired" in page and 'name="action_send"' in page
    press(newcomer, "send", OLD)
    link = link_in(*delivered())
    for _ in range(2):  # The second from an older tab.
        assert newcomer.post(link, follow=True).status_code == 200
    assert "Until then" not in newcomer.get("/account/").text
    press(newcomer, "send", OLD)
    assert delivered() == []


def test_links_expire_in_the_outbox_before_they_stop_working(newcomer):
    ask_for_reset(OLD)
    for mail in Mail.objects.all():
        assert timedelta(days=2) < mail.expires_at - mail.queued_at < timedelta(days=3)


def test_no_mail_carries_what_a_stranger_typed(db, delivered):
    client = Client(headers={"User-Agent": "evil.example", "Host": "localhost:6666"})
    sign_up(client, "evil.example")
    client.post("/account/", {"name": "evil.example"})
    reauthenticate(client)
    press(client, "add", "see@evil.example")
    ask_for_reset(OLD, client)
    mails = delivered()
    client.post(link_in(to("see@evil.example", mails)))
    mails += delivered()
    assert len(mails) == 5
    for mail in mails:
        assert "evil" not in mail.subject + mail.body and "6666" not in mail.body


def test_one_mailbox_gets_few_links_however_it_is_spelled(db):
    for n in range(7):
        sign_up(client := Client(REMOTE_ADDR=f"192.0.2.{n}"), f"cleo{n}", f"c.leo+{n}@example.org")
    assert Mail.objects.count() == 5
    assert "Try again in" in client.get("/account/").text


@pytest.mark.parametrize("email", [OLD, NEW])
def test_one_address_gets_few_resets_with_an_account_or_without(member, email):
    asked = [ask_for_reset(email, Client(REMOTE_ADDR=f"192.0.2.{n}")) for n in range(7)]
    assert Mail.objects.filter(kind="reset").count() == 5
    assert asked[-1].status_code == 429 and "Try again in" in asked[-1].text


def test_one_network_has_few_links_sent(db, monkeypatch):

    monkeypatch.setattr("accounts.mail.PER_NETWORK", Rate(2, 3600))
    for n in range(3):
        ask_for_reset(f"{n}@example.org")
        sign_up(Client(), f"cleo{n}", f"cleo{n}@example.org")
    assert Mail.objects.count() == 2


def test_an_address_that_an_earlier_version_erased_gives_way_to_the_new_one(ann, bob, make_member):
    make_member("cleo", email=OLD)
    EmailAddress.objects.create(user=ann, email=NEW)
    EmailAddress.objects.create(user=bob, email=OLD)
    import_module("accounts.migrations.0007_two_factor").restore_addresses(apps, None)
    assert list(Member.objects.order_by("pk").values_list("email", flat=True)) == [NEW, "", OLD]


def test_the_old_address_is_told_of_a_change_by_staff(member, delivered):
    services.set_email(cleo(), NEW)
    assert "has been changed" in to(OLD, delivered()).body
