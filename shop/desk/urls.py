"""The routes under /admin/shop/order/. `OrderAdmin` puts each behind the admin's sign-in."""

from collections.abc import Callable
from typing import Any

from shop.desk import views

# By URL name, without its prefix "admin:shop_order_".
ROUTES: dict[str, tuple[str, Callable[..., Any]]] = {
    "slips": ("slips/", views.packing_slips),
    "sales": ("sales/", views.export_sales),
    "sales_export": ("sales/<int:pk>/", views.sales_export_page),
    "sales_download": ("sales/<int:pk>/download/", views.download_sales_export),
    "change": ("<int:object_id>/change/", views.order_page),
    "note": ("<int:number>/note/", views.add_note),
    "paid": ("<int:number>/paid/", views.mark_paid),
    "ready": ("<int:number>/ready/", views.mark_ready),
    "collected": ("<int:number>/collected/", views.mark_collected),
    "ship": ("<int:number>/ship/", views.ship),
    "tracking": ("<int:number>/tracking/", views.correct_tracking),
    "cancel": ("<int:number>/cancel/", views.cancel),
    "refund": ("<int:number>/refund/", views.refund),
    "settle": ("<int:number>/refund/<int:refund_id>/", views.mark_paid_back),
}
