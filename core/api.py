"""What the JSON API's routes share: lists, paging, and the types of the values they take."""

import re
from datetime import date
from typing import Annotated, Any, Generic, TypeVar

from ninja import Field, Schema, Status
from pydantic import AwareDatetime, BeforeValidator, GetJsonSchemaHandler

Item = TypeVar("Item")

# The response of a write that has nothing to show.
NO_CONTENT = Status(204, None)


# The responses of list routes, such as `response=Page[OrderOut]`. They have no docstrings, since
# the API reference would show those on every list.
class Page(Schema, Generic[Item]):
    items: list[Item]


class PageWithCount(Schema, Generic[Item]):
    count: int
    items: list[Item]


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10_000_000)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class AlsoAccepts:
    """Lists in the API reference the looser spellings that pydantic accepts for a type.

    It does not change how a value is read.
    """

    def __init__(self, *spellings: dict[str, Any]) -> None:
        self.spellings = spellings

    def __get_pydantic_json_schema__(
        self, usual: Any, describe: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {"anyOf": [describe(usual), *self.spellings]}


def matching(pattern: str) -> dict[str, Any]:
    """The JSON Schema of a string that matches `pattern` in full."""
    return {"type": "string", "pattern": f"^({pattern})$"}


def _require_iso_date(value: object) -> object:
    """Without this check, pydantic would read the year 2025 as a timestamp."""
    if not re.match(r"[0-9]{4}-", str(value)):
        raise ValueError("begin with a date such as 2025-03-31")
    return value


_BOOLEAN_WORDS = ("true", "false", "t", "f", "yes", "no", "y", "n", "on", "off")
_IN_ANY_CASE = "|".join("".join(f"[{c.upper()}{c}]" for c in word) for word in _BOOLEAN_WORDS)
_YEAR_9999 = 253_370_764_800_000  # In milliseconds, which is how a large timestamp is read.

Flag = Annotated[bool, AlsoAccepts({"enum": [0, 1, "0", "1"]}, matching(_IN_ANY_CASE))]
Integer = Annotated[int, AlsoAccepts(matching("[0-9]{1,15}"), {"type": "boolean"})]
Timestamp = Annotated[
    AwareDatetime,
    AlsoAccepts({"type": "number", "minimum": 0, "maximum": _YEAR_9999}, matching("[0-9]{1,14}")),
]
IsoDate = Annotated[date, BeforeValidator(_require_iso_date)]
