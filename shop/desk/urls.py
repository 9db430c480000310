"""Under /admin/shop/order/. `OrderAdmin` puts each behind the admin's sign-in."""

from collections.abc import Callable
from typing import Any

from shop.desk import handling, order_page, refunding, sales_page, slips

PAGES: dict[str, tuple[str, Callable[..., Any]]] = {
    "slips": ("slips/", slips.show),
    "sales": ("sales/", sales_page.export),
    "change": ("<int:object_id>/change/", order_page.show),
    "note": ("<int:number>/note/", order_page.add_note),
    "paid": ("<int:number>/paid/", handling.paid),
    "ready": ("<int:number>/ready/", handling.ready),
    "collected": ("<int:number>/collected/", handling.collected),
    "ship": ("<int:number>/ship/", handling.ship),
    "tracking": ("<int:number>/tracking/", handling.tracking),
    "cancel": ("<int:number>/cancel/", handling.cancel),
    "refund": ("<int:number>/refund/", refunding.refund),
    "settle": ("<int:number>/refund/<int:refund_id>/", refunding.settle),
}
