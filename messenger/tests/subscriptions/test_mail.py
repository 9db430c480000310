from urllib.parse import urlsplit

import pytest
from django.test import Client

from accounts import mail as accounts_mail
from accounts.models import Mail
from messenger.conversations import mail
from messenger.subscriptions.services import subscribe
from messenger.tasks import announce_chapters
from shop.catalogue.services import delete_books


@pytest.fixture
def stop_link(serial, author, ann, confirm, publish, make_manuscript):
    """The link in Ann's mail about “Tides”. She also has mail about another author's book."""
    for subject in (serial, author, make_manuscript("other").book):
        subscribe(ann, subject, by_email=True)
    confirm(ann)
    publish(serial)
    announce_chapters()
    mail = Mail.objects.get()
    assert mail.headers["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = mail.headers["List-Unsubscribe"].strip("<>")
    assert link in mail.body
    return urlsplit(link).path


def mailed_about(member):
    return {str(own.subject) for own in member.subscriptions.filter(by_email=True)}


def test_mail_goes_only_to_those_who_asked_and_confirmed(serial, make_member, confirm, publish):
    subscribe(confirm(make_member("asked")), serial, by_email=True)
    subscribe(confirm(make_member("declined")), serial)
    subscribe(confirm(make_member("unconfirmed"), verified=False), serial, by_email=True)
    publish(serial)
    announce_chapters()
    assert [mail.to for mail in Mail.objects.all()] == ["asked@example.org"]


def test_mail_holds_the_title_as_text_and_nothing_of_the_chapter(
    serial, ann, confirm, publish, mailoutbox
):
    subscribe(confirm(ann), serial, by_email=True)
    publish(serial, "<Ebb> & 𠮷\r\nBcc: x@example.org")
    announce_chapters()
    accounts_mail.send_due_mail()
    (mail,) = mailoutbox
    assert mail.subject == "New in “Tides”: <Ebb> & 𠮷 Bcc: x@example.org"
    assert "\n<Ebb> & 𠮷 Bcc: x@example.org\nhttp" in mail.body
    assert "secret" not in mail.body + ann.notices.get().text


def test_opening_the_link_only_asks(stop_link, ann, client):
    assert "Stop this mail?" in client.get(stop_link).text
    assert mailed_about(ann) == {"Tides", "Ida Marsh", "Book other"}


def test_one_click_stops_that_mail_and_keeps_the_rest(stop_link, ann, serial, publish):
    response = Client(enforce_csrf_checks=True).post(stop_link, {"List-Unsubscribe": "One-Click"})
    assert "That mail is stopped" in response.text
    assert mailed_about(ann) == {"Book other"}
    publish(serial, "Flood")
    announce_chapters()
    assert (ann.notices.count(), Mail.objects.count()) == (2, 1)


def test_the_page_can_stop_all_mail_about_chapters(stop_link, ann, client):
    client.post(stop_link, {"all": "on"})
    assert mailed_about(ann) == set()
    assert ann.subscriptions.count() == 3


def test_link_outlives_its_book(stop_link, ann, serial, client):
    delete_books([serial.pk])
    assert "Stop mail about new chapters?" in client.get(stop_link).text
    client.post(stop_link)
    assert mailed_about(ann) == set()


def test_altered_link_or_one_for_other_mail_stops_nothing(stop_link, ann, client):
    token = stop_link.split("/")[-2]
    for wrong in (f"1{token}", mail.unsubscribe_path(ann).split("/")[-2], "é"):
        assert client.post(stop_link.replace(token, wrong)).status_code == 404
    assert len(mailed_about(ann)) == 3
