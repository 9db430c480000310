"""The routes under /admin/counter/. The admin site puts each behind its sign-in."""

from collections.abc import Callable
from typing import Any

from shop.counter import views

ROUTES: dict[str, tuple[str, Callable[..., Any]]] = {
    "counter": ("counter/", views.start),
    "counter_takings": ("counter/takings/", views.takings),
    "counter_receipt": ("counter/receipts/<int:number>/", views.receipt),
    "counter_start": ("counter/<slug:kind>/", views.start),
    "counter_sheet": ("counter/<slug:kind>/<slug:key>/", views.screen),
}
