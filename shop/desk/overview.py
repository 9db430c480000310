"""The admin's first screen. Each part is only for those who have its permission."""

from datetime import timedelta
from typing import Any

from django.db.models import F, Q, QuerySet, Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import mail
from shop.catalogue.models import Format
from shop.desk import low_stock, queues, roles, steps
from shop.desk.checklist import checklist
from shop.desk.ledger import Days, Takings, takings
from shop.orders.models import Dispute, OrderLine
from shop.storefront.models import Storefront

SHOWN = 6
LOSSES_SHOWN_FOR = timedelta(days=7)


def overview(request: HttpRequest) -> dict[str, Any]:
    shop, may = Storefront.load(), request.user.has_perm
    parts: dict[str, Any] = {"title": _("Today in the shop"), "checklist": checklist(request, shop)}
    if may(roles.SEE_ORDERS):
        waiting = (queues.TO_PACK, queues.READY, queues.UNPAID)
        parts["queues"] = [_queue(request, queue) for queue in waiting]
        parts["refunds"] = _refunds(request)
        parts["disputes"] = _disputes()
    if may(roles.SEE_SALES):
        parts["takings"] = _takings(shop)
    if may("shop.view_book") or may("shop.change_book"):
        parts["low_stock"] = {
            "books": low_stock.most_wanted(shop.low_stock, SHOWN),
            "url": low_stock.list_url(shop.low_stock),
        }
    if may("accounts.view_mail") or may("accounts.change_mail"):
        unsent = mail.failing_mail().defer("body").order_by("-pk")
        parts["mail"] = {"count": unsent.count(), "rows": unsent[:SHOWN]}
    return parts


def _queue(request: HttpRequest, queue: queues.Queue) -> dict[str, Any]:
    orders = list(queue.orders()[:SHOWN])
    printed = OrderLine.objects.filter(order__in=orders, format=Format.PRINT)
    copies = dict(
        printed.values_list("order").annotate(n=Sum("quantity") - Sum("refunded_quantity"))
    )
    return {
        "queue": queue,
        "count": queue.orders().count(),
        "rows": [(each, copies.get(each.pk), steps.next_step(request, each)) for each in orders],
    }


def _refunds(request: HttpRequest) -> dict[str, Any]:
    owed = queues.OWED.select_related("order").order_by("state", "pk")  # The failed come first.
    return {"count": owed.count(), "rows": steps.refund_rows(request, owed[:SHOWN])}


def _disputes() -> QuerySet[Dispute]:
    """All that are undecided, since each has a deadline, and the latest losses."""
    is_lost_lately = Q(state=Dispute.State.LOST, lost_at__gt=timezone.now() - LOSSES_SHOWN_FOR)
    shown = Dispute.objects.filter(Q(state__in=Dispute.UNDECIDED) | is_lost_lately)
    return shown.select_related("order").order_by(F("respond_by").asc(nulls_last=True), "pk")


def _takings(shop: Storefront) -> list[tuple[str, dict[str, Takings]]]:
    today = timezone.localdate()
    spans = {_("Today"): Days(today, today), _("This month"): Days(today.replace(day=1), today)}
    return [(name, takings(days) or {shop.currency: Takings()}) for name, days in spans.items()]
