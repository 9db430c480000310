"""The API route that exports a member's data."""

from django.http import StreamingHttpResponse

from accounts import scopes
from accounts.auth import ScopedRouter, TokenRequest
from project.privacy import export

router = ScopedRouter("account", tags=["account"])

ARCHIVE = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}


@router.get("/me/export", openapi_extra={"responses": {200: {"content": ARCHIVE}}})
def export_my_data(request: TokenRequest) -> StreamingHttpResponse:
    """All your data, as a zip. The token must be able to read every area."""
    for area in scopes.AREAS:
        scopes.require_scope(request.auth.token_scopes, f"{area}:{scopes.READ}")
    return export.export_response(request.auth)
