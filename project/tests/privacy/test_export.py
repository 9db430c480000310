import csv
import json
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest

from accounts import tokens
from accounts.moderation import kinds
from accounts.moderation.models import Reason
from accounts.moderation.services import file_report
from accounts.tests.helpers import reauthenticated
from core.redis.rate_limit import Rate
from core.tables.cells import unescape_formula
from messenger.conversations.services import send_message
from project.privacy import export
from social.imports.models import LibraryRow


def unpacked(response):
    archive = ZipFile(BytesIO(response.getvalue()))
    return {name: archive.read(name).decode("utf-8-sig") for name in archive.namelist()}


def column(files, name, heading):
    return [row[heading] for row in csv.DictReader(StringIO(files[f"{name}.csv"], newline=""))]


@pytest.mark.main_flow
def test_the_archive_holds_what_is_hers_and_nothing_else(lived_in, zelda, bob, hers):
    file_report(bob, kinds.profile_subject(zelda), Reason.SPAM, "unseen complaint")
    LibraryRow.objects.create(member=zelda, line=2, authors=["=A", "B"], dated="2020-01-01")
    files = unpacked(hers.post("/account/export/"))
    assert column(files, "orders", "email") == ["zelda@example.org"]
    assert column(files, "order-lines", "title") == column(files, "books", "title") == ["Tide"]
    assert column(files, "books-on-shelves", "shelf") == ["zelda's shelf"]
    assert column(files, "messages", "text") == ["zelda's message", "zelda's post"]
    assert column(files, "conversations", "with") == ["ann", "", ""]
    assert column(files, "following", "username") == ["ann"]
    assert column(files, "followers", "username") == ["bob"]
    assert column(files, "reports", "state") == ["open"]
    assert column(files, "imported-books-not-shelved", "authors") == ["'=A; B"]
    (review,) = column(files, "reviews", "text")
    assert review.startswith("'=") and unescape_formula(review) == "=zelda's review,\n𠮷"

    account = json.loads(files["account.json"])
    assert account["profile"]["bio"] == "zelda's bio"
    assert account["searches"][0]["text"] == "zelda's search"
    assert (account["cart"][0]["quantity"], account["interests"]) == (2, {"sea": 1})
    assert account["sessions"][0]["agent"] == "zelda's browser"

    secrets = [zelda.password, hers.session.session_key, zelda.tokens.all()[0].digest]
    for withheld in ("unseen", lived_in.secret, *secrets):
        assert withheld not in "".join(files.values())


def test_a_long_list_is_read_in_batches_as_it_is_sent(
    zelda, ann, hers, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(export, "ROWS_AT_A_TIME", 2)
    for text in "abcde":
        send_message(sender=zelda, recipient=ann, text=text, key=text)
    assert column(unpacked(hers.post("/account/export/")), "messages", "text") == list("abcde")
    pieces = hers.post("/account/export/").streaming_content
    with django_assert_num_queries(0):
        assert next(pieces).startswith(b"PK")


def test_a_token_must_be_able_to_read_everything(zelda, api):
    def export(*scopes):
        secret = tokens.issue_token(zelda, scopes=scopes)
        return api()("GET", "/me/export", Authorization=f"Bearer {secret}")

    assert export("account:write", "shop:read", "social:read").status_code == 403
    assert "zelda's bio" in unpacked(export("read"))["account.json"]


def test_exports_are_limited(zelda, hers, api, monkeypatch):
    monkeypatch.setattr(export, "RATE", Rate(1, 3600))
    assert hers.post("/account/export/").status_code == 200
    assert "Too many requests" in hers.post("/account/export/", follow=True).text
    assert api(zelda)("GET", "/me/export").status_code == 429


def test_without_redis_there_is_no_archive_rather_than_part_of_one(zelda, api, stop_redis):
    stop_redis()
    assert api(zelda)("GET", "/me/export").status_code == 503


def test_an_open_session_must_give_the_password_first(client, ann):
    reauthenticated(ann)
    client.force_login(ann)
    assert "reauthenticate" in client.post("/account/export/").url
