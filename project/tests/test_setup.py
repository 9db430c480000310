"""The mail server, Stripe's keys and the time zone, as the owner sets them in the admin."""

import pytest
from django.utils import timezone

from accounts import mail
from accounts.models import Member
from accounts.tests.mail_server import mail_server, set_email_url  # noqa: F401
from core import time_zone
from core.stored_settings import StoredSetting
from shop.checkout.queries import CheckoutOptions
from shop.storefront.models import Storefront
from shop.storefront.queries import stripe_keys

PAGE = "/admin/core/storedsetting/"
KEYS = {"part": "stripe", "secret_key": "sk_live_zebra", "webhook_secret": "whsec_zebra"}


@pytest.fixture
def server(mail_server, settings, staff_client):  # noqa: F811
    """One that the environment does not name, and the form that does."""
    inbox = mail_server()
    Member.objects.update(email="owner@example.org")
    settings.EMAIL_BACKEND = mail.CONSOLE
    form = {
        "part": "mail",
        "host": "localhost",
        "port": settings.EMAIL_PORT,
        "sender": "shop@example.org",
    }
    return inbox, form | {"username": "me@example.org", "password": "zebra /#%"}


def test_a_mail_server_is_saved_tested_and_used(server, staff_client):
    inbox, form = server
    saved = staff_client.post(PAGE, form | {"action": "test"}, follow=True)
    assert "has accepted a test mail" in saved.text and "zebra" not in saved.text
    staff_client.post(PAGE, form | {"password": "", "sender": "books@example.org"})
    mail.queue_mail(to="ann@example.org", subject="Hello", body="", sender_name="Quill")
    mail.send_due_mail()
    assert [(each["To"], each["From"]) for each in inbox.mails] == [
        ("owner@example.org", "Bookhall <shop@example.org>"),
        ("ann@example.org", "Quill <books@example.org>"),
    ]
    assert set(inbox.logins) == {("me@example.org", "zebra /#%")}
    assert "zebra" not in StoredSetting.objects.get().encrypted


def test_a_failing_test_says_why_and_a_password_goes_to_no_other_server(server, staff_client):
    _inbox, form = server
    assert (
        "not sent: (535"
        in staff_client.post(PAGE, form | {"password": "wrong", "action": "test"}, follow=True).text
    )
    assert (
        "Type the password"
        in staff_client.post(PAGE, form | {"password": "", "host": "127.0.0.1"}).text
    )
    staff_client.post(PAGE, form | {"host": "smtp.example.org", "port": "25"})
    assert mail.mail_connection().use_tls


def test_stripes_keys_are_used_and_never_shown_again(staff_client, settings):
    assert "zebra" not in staff_client.post(PAGE, KEYS | {"webhook_secret": "zebra"}).text
    saved = staff_client.post(PAGE, KEYS, follow=True).text
    assert "Live keys are set" in saved and "zebra" not in saved
    assert "stripe" in CheckoutOptions(Storefront.load(), []).payments
    assert staff_client.post("/stripe/webhook/").status_code == 400
    settings.STRIPE_SECRET_KEY = "sk_test_from_the_environment"
    assert stripe_keys().secret_key == settings.STRIPE_SECRET_KEY
    assert 'name="secret_key"' not in staff_client.get(PAGE).text


def test_another_secret_key_makes_them_unreadable(staff_client, settings):
    staff_client.post(PAGE, KEYS)
    settings.SECRET_KEY = "another"
    assert stripe_keys() == ("", "")


def test_the_page_asks_for_the_password_again(client, make_member):
    owner = make_member("boss", is_staff=True, is_superuser=True)
    owner.set_password("a-long-enough-phrase")
    owner.save()
    client.force_login(owner)
    assert "reauthenticate" in client.get(PAGE).url


def test_the_time_zone_changes_in_every_process_without_a_restart(
    staff_client, settings, monkeypatch
):
    file = time_zone.file_in(settings.HOME.shared)
    try:
        staff_client.post(PAGE, {"part": "zone", "zone": "Asia/Seoul"})
        assert str(timezone.localtime().tzinfo) == "Asia/Seoul"
        file.write_text("Europe/Lisbon")  # As another process would.
        monkeypatch.setattr(time_zone, "CHECK_SECONDS", 0)
        assert '"Europe/Lisbon" selected' in staff_client.get(PAGE).text
        monkeypatch.setenv("BOOKHALL_TIME_ZONE", "Europe/Lisbon")
        staff_client.post(PAGE, {"part": "zone", "zone": "Asia/Seoul"})
        assert settings.TIME_ZONE == "Europe/Lisbon"
    finally:
        time_zone.store("UTC")
        file.unlink()
