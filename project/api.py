"""The JSON API's root: each app's routes, and how errors are written."""

import json
from functools import cached_property
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

import accounts.api
import analytics.ranking.api
import analytics.reports.api
import messenger.clubs.api
import messenger.comments.api
import messenger.conversations.api
import messenger.inbox.api
import messenger.moderation.api
import messenger.notices.api
import messenger.schedules.api
import messenger.subscriptions.api
import project.privacy.api
import shop.alerts.api
import shop.cart.api
import shop.catalogue.api
import shop.checkout.api
import shop.counter.api
import shop.desk.api
import shop.desk.discounts
import shop.highlights.api
import shop.reader.api
import shop.search.api
import social.feed.api
import social.graph.api
import social.imports.api
import social.recommendations.api
import social.reviews.api
import social.shelves.api
from accounts.api_limits import with_limit_headers
from core.errors import Invalid, Refusal
from core.http import refused_with
from project.openapi import DESCRIPTION, EMPTY_BODIES, ApiSchema


def _number(written: str) -> int | float:
    """To JSON Schema, 2.0 is an integer."""
    number = float(written)
    return int(number) if number.is_integer() else number


class ObjectParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = json.loads(request.body, parse_float=_number)
        if body in EMPTY_BODIES:
            return {}
        if not isinstance(body, dict):  # A schema would read a list or a string by its attributes.
            raise Invalid(_("The body must be a JSON object."))
        return body


class Api(NinjaAPI):
    def get_openapi_schema(self, **where: Any) -> ApiSchema:
        return self.reference

    @cached_property
    def reference(self) -> ApiSchema:
        """Kept, since anyone may ask for it and it is slow to make."""
        return ApiSchema(self, self.get_root_path({}))


api = Api(
    title="Bookhall",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    auth=lambda request: None,  # A route is closed to all until a `ScopedRouter` holds it.
    parser=ObjectParser(),
    docs=Swagger({"defaultModelsExpandDepth": -1, "validatorUrl": None}),
)
api.add_decorator(with_limit_headers, mode="view")
for routes in (
    accounts.api,
    project.privacy.api,
    shop.catalogue.api,
    shop.search.api,
    shop.reader.api,
    shop.highlights.api,
    messenger.subscriptions.api,
    shop.alerts.api,
    shop.cart.api,
    shop.checkout.api,
    shop.desk.api,
    shop.desk.discounts,
    shop.counter.api,
    analytics.ranking.api,
    analytics.reports.api,
    social.graph.api,
    social.shelves.api,
    social.imports.api,
    social.reviews.api,
    social.feed.api,
    social.recommendations.api,
    messenger.conversations.api,
    messenger.inbox.api,
    messenger.notices.api,
    messenger.moderation.api,
    messenger.clubs.api,
    messenger.comments.api,
    messenger.schedules.api,
):
    api.add_router("", routes.router)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    detail = {"detail": str(refusal)}
    return refused_with(refusal, api.create_response(request, detail, status=refusal.status))


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, Refusal):  # Ninja wraps whatever the parser raises.
        return refused(request, error.__cause__)
    return api.create_response(request, {"detail": str(error)}, status=error.status_code)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return api.create_response(request, {"detail": str(error) or "Not found."}, status=404)


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    detail = " ".join(f"{_field(found['loc'])}: {found['msg']}." for found in error.errors)
    return api.create_response(request, {"detail": detail}, status=422)


def _field(place: tuple[str | int, ...]) -> str:
    """An item of a list goes by the list's name."""
    return [step for step in place if isinstance(step, str)][-1]


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "Send a valid token, as the header Authorization: Bearer TOKEN."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response
