from django.conf import settings
from django.http import HttpRequest


def site_address(request: HttpRequest, path: str) -> str:
    """Under the shop's public address where one is set, whatever name it was reached by."""
    return f"{settings.SITE_URL}{path}" if settings.SITE_URL else request.build_absolute_uri(path)
