"""Paging for the JSON API."""

from ninja import Field, Schema


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10_000_000)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)
