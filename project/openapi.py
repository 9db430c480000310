"""What the OpenAPI document says of every route, so that no route has to say it."""

import re
from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from accounts import scopes
from accounts.api_limits import LIMIT_HEADER, REMAINING_HEADER, RESET_HEADER
from accounts.auth import TokenAuth, as_guest

Part = dict[Any, Any]

DESCRIPTION = """\
Send a token from *Settings* as `Authorization: Bearer TOKEN`. The public routes need none.

Lists are `{"items": [...]}`. Amounts of money are strings. Every error has a `detail`.
"""
TAGS = {
    "account": "The token's member, and their use of the API.",
    "catalogue": "Books, tags, search and suggestions.",
    "reading": "Chapters, places, highlights, bought e-books and subscriptions.",
    "cart and orders": "From the cart to one's own orders.",
    "order desk": "For staff: every buyer's orders, and their next steps.",
    "analytics": "Views, the ranking and, for staff, the traffic reports.",
    "people": "Profiles, follows and blocks.",
    "shelves": "One's own books, other members', and the feed.",
    "reviews": "Reviews and their likes.",
    "recommendations": "Books and people that a member may like.",
    "messages": "Conversations, the inbox and notices.",
    "book clubs": "A club's posts are the messages of the conversation with its id.",
    "comments": "Comments in a book's margin, and a club's schedule.",
    "safety": "Who may write to a member, and reports to moderators.",
}
ERRORS = {
    400: "The request cannot be read.",
    401: "The token is missing, wrong or expired.",
    403: "This member, or this token, may not do that.",
    404: "There is no such thing, or it is hidden from the caller.",
    409: "The present state rules it out.",
    413: "The body is too large.",
    422: "Bad input.",
    429: "A limit is reached.",
    503: "A server is away or busy.",
}
HEADERS = {
    LIMIT_HEADER: "The calls that one window allows.",
    REMAINING_HEADER: "The calls left in this window.",
    RESET_HEADER: "When this window ends, in seconds since 1970.",
    "Retry-After": "The seconds to wait.",
}
ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
# Read as {}. PHP and Lua, for two, cannot tell an empty object from an empty list.
EMPTY_BODIES: list[object] = [None, [], ""]


class ApiSchema(OpenAPISchema):
    def __init__(self, api: NinjaAPI, path_prefix: str) -> None:
        super().__init__(api, path_prefix)
        self["tags"] = [{"name": name, "description": text} for name, text in TAGS.items()]

    def get_components(self) -> Part:
        self.schemas["Error"] = ERROR
        return super().get_components() | {
            "responses": {f"Error{status}": _error(status) for status in ERRORS},
            "headers": {
                name: {"description": text, "schema": {"type": "integer"}}
                for name, text in HEADERS.items()
            },
        }

    def operation_details(self, operation: Operation) -> Part:
        details = super().operation_details(operation)
        details["summary"] = details["summary"].capitalize()
        token = next(auth for auth in operation.auth_callbacks if isinstance(auth, TokenAuth))
        scope = scopes.scope_for(token.area, operation.methods[0])
        details["description"] = f"{details.get('description', '')}\n\nScope: `{scope}`".strip()
        if as_guest in operation.auth_callbacks:
            details["security"].append({})
        for parameter in details["parameters"]:
            _drop_null(parameter["schema"])
        if body := details.get("requestBody", {}).get("content", {}).get("application/json"):
            self._allow_empty(body)
        responses = details["responses"]
        for response in responses.values():
            response["headers"] = _headers(LIMIT_HEADER, REMAINING_HEADER, RESET_HEADER)
        for status in _errors_of(operation.methods[0], details):
            responses[status] = {"$ref": f"#/components/responses/Error{status}"}
        return details

    def _allow_empty(self, body: Part) -> None:
        name = re.findall(r"#/components/schemas/(\w+)", str(body))[0]
        if "required" not in self.schemas[name]:
            body["schema"] = {"anyOf": [body["schema"], {"enum": EMPTY_BODIES}]}


def _drop_null(schema: Part) -> None:
    """A query can leave a value out, but cannot send null."""
    match schema.get("anyOf"):
        case [value, {"type": "null"}]:
            del schema["anyOf"]
            schema.update(value)


def _errors_of(method: str, operation: Part) -> list[int]:
    places = {parameter["in"] for parameter in operation["parameters"]}
    has_body = "requestBody" in operation
    is_usual = {
        400: has_body,
        404: has_body or "path" in places,
        409: method != "GET",
        413: has_body,
        422: bool(places) or method != "GET",
    }
    named = operation["responses"]
    return [status for status in ERRORS if is_usual.get(status, True) or status in named]


def _error(status: int) -> Part:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    waiting = {"headers": _headers("Retry-After")} if status in (429, 503) else {}
    return {"description": ERRORS[status], "content": content, **waiting}


def _headers(*names: str) -> Part:
    return {name: {"$ref": f"#/components/headers/{name}"} for name in names}
