"""Refusals whose text is written for the person who asked.

Pages show the text, the API answers it with `status`, and commands print it.
"""


class Refusal(Exception):
    status = 400

    @property
    def headers(self) -> dict[str, str]:
        return {}


class Forbidden(Refusal):
    status = 403


class Conflict(Refusal):
    """The request is valid, but the current state rules it out."""

    status = 409


class Invalid(Refusal):
    status = 422


class Unavailable(Refusal):
    """It will work again soon."""

    status = 503

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": "5"}
