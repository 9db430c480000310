from django.conf import settings


def absolute(path: str) -> str:
    """A page's full address, for mail and wherever else there is no request to take it from."""
    return f"{settings.SITE_URL or settings.LISTENING_URL}{path}"
