"""The API schemas that several of the messenger's features share."""

from datetime import datetime
from typing import Annotated

from ninja import Field, Path, Schema

from core.api import Integer

MAX_NUMBER = 2**53
Number = Annotated[int, Path(ge=0, le=MAX_NUMBER)]


class UptoIn(Schema):
    upto: Integer = Field(ge=0, le=MAX_NUMBER)


class Cursor(Schema):
    after: int = Field(0, ge=0, le=MAX_NUMBER)
    limit: int = Field(100, ge=1, le=500)


class MessageOut(Schema):
    conversation: int
    seq: int
    sender: str | None
    text: str
    book: str | None
    is_event: bool
    is_deleted: bool
    is_hidden: bool
    sent_at: datetime
