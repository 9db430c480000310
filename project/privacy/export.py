"""A member's data as a zip, made while it is sent, a batch of rows at a time."""

import json
from array import array
from collections.abc import Iterable, Iterator
from io import BytesIO, RawIOBase
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import content_disposition_header

from accounts import api_limits, sessions
from accounts.models import Member
from analytics.counters import taste
from core.batches import batched
from core.redis.rate_limit import Rate, count_call
from core.tables.writer import write_rows, write_table
from messenger.conversations.models import Preferences
from project.privacy.member_data import MEMBER_LINKS, CsvFile, NoCsv
from shop.cart.cart import Cart
from shop.catalogue.models import Book, Tag
from shop.search import history

RATE = Rate.parse("10/hour")
ROWS_AT_A_TIME = 900


def export_response(member: Member) -> StreamingHttpResponse:
    count_call(f"export:{member.pk}", RATE)
    # Redis is read before the first byte is sent, while an outage can still be answered.
    account = json.dumps(_account(member), cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    readme = render_to_string(
        "project/privacy/readme.txt", {"zone": timezone.get_current_timezone()}
    )
    files: dict[str, Iterable[bytes]] = {
        "README.txt": [readme.encode()],
        "account.json": [account.encode(errors="replace")],
    }
    for link in MEMBER_LINKS:
        for csv_file in [] if isinstance(link.export, NoCsv) else link.export:
            files[f"{csv_file.name}.csv"] = _table(csv_file, csv_file.rows(link.linked_to(member)))
    name = f"{member.username}-{timezone.localdate()}.zip"
    headers = {
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=name),
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(_zipped(files), content_type="application/zip", headers=headers)


def _table(csv_file: CsvFile, rows: QuerySet[Any]) -> Iterator[bytes]:
    write_table(header := BytesIO(), "csv", csv_file.headings, [])
    yield header.getvalue()
    # The ids come first, by themselves: MySQL's driver holds all of a query's rows in memory.
    ids = array("q", rows.order_by("pk").values_list("pk", flat=True).iterator())
    for some in batched(ids, ROWS_AT_A_TIME):
        batch = rows.filter(pk__in=some).order_by("pk").values_list(*csv_file.paths)
        write_rows(lines := BytesIO(), (map(_cell, row) for row in batch))
        yield lines.getvalue()


def _cell(value: Any) -> Any:
    return "; ".join(value) if isinstance(value, list) else value


class _Pipe(RawIOBase):
    """Cannot seek, so `ZipFile` never goes back to what has been sent."""

    def __init__(self) -> None:
        self.unsent = bytearray()

    def write(self, data: Any) -> int:
        self.unsent += data
        return len(data)

    def take(self) -> bytes:
        taken, self.unsent = self.unsent, bytearray()
        return bytes(taken)


def _zipped(files: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with ZipFile(pipe, "w") as archive:
        for name, pieces in files.items():
            entry = ZipInfo(name, timezone.localtime().timetuple()[:6])
            entry.compress_type = ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as file:
                for piece in pieces:
                    file.write(piece)
                    yield pipe.take()
    yield pipe.take()


PROFILE = ["username", "name", "email", "bio", "is_private", "date_joined", "last_login"]


def _account(member: Member) -> dict[str, Any]:
    """account.json: the profile, and the short lists whose newest part may be in Redis."""
    preferences = Preferences.of(member)
    weights, viewed = taste.weights_and_views(member.pk, taste.MAX_RECENT)
    tags, books = Tag.objects.in_bulk(weights), Book.objects.only("sku", "title").in_bulk(viewed)
    return {
        "exported_at": timezone.now(),
        "profile": {name: getattr(member, name) for name in PROFILE},
        "roles": {
            "is_staff": member.is_staff,
            "is_owner": member.is_superuser,
            "groups": [group.name for group in member.groups.all()],
            "permissions": [each.codename for each in member.user_permissions.all()],
        },
        "message_settings": {
            "accepts": preferences.accepts,
            "mails_unread": preferences.mails_unread,
        },
        "sessions": [
            {"agent": each.agent, "used_at": each.used_at, "expires_at": each.expires_at}
            for each in sessions.sessions_of(member)
        ],
        "api_calls": [day._asdict() for day in api_limits.usage_by_day(member) if day.calls],
        "cart": [
            {**_book(line.book), "format": line.format, "quantity": line.quantity}
            for line in Cart.of_member(member).lines()
        ],
        "searches": [search._asdict() for search in history.searches_of(member)],
        "recently_viewed": [_book(books[pk]) for pk in viewed if pk in books],
        "interests": {tags[pk].name: round(weights[pk], 2) for pk in weights if pk in tags},
    }


def _book(book: Book) -> dict[str, str]:
    return {"sku": book.sku, "title": book.title}
