"""The admin's first screen, with its go-live checklist, and the shop's sections of the menu."""

from collections import Counter
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet, Sum
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.mail import failing_mail, has_mail_server
from shop.catalogue.models import Book, Edition, Format
from shop.catalogue.queries import running_low
from shop.desk import queries, roles
from shop.desk.sales import DateRange, Takings, takings
from shop.orders.models import Dispute, OrderLine, Status
from shop.orders.queries import owed_refunds
from shop.shipping.models import ShippingRate
from shop.storefront.models import PolicyPage, Storefront
from shop.storefront.queries import stripe_keys
from shop.tax.models import TaxRate
from shop.tax.queries import review

ROWS_PER_CARD = 6
LOSSES_SHOWN_FOR = timedelta(days=7)
RECENT_LINES = 1000  # These order lines decide which low-stock books are selling.


def dashboard_context(request: HttpRequest) -> dict[str, Any]:
    """Each card is only for those who have its permission."""
    shop, may = Storefront.load(), request.user.has_perm
    cards: dict[str, Any] = {
        "title": _("Today in the shop"),
        "checklist": _checklist(request, shop),
    }
    if may(roles.SEE_ORDERS):
        cards["queues"] = [_queue(request, name) for name in ("to-pack", "ready", "unpaid")]
        if queries.QUEUES["preorders"].orders().exists():
            cards["queues"].append(_queue(request, "preorders"))
        cards["refunds"] = _refunds(request)
        cards["disputes"] = _disputes()
    if may(roles.SEE_SALES):
        cards["takings"] = _takings(shop)
    if may("shop.change_taxrate"):
        cards["tax_review"] = review(shop)
    if may("shop.view_book") or may("shop.change_book"):
        cards["low_stock"] = _low_stock(shop.low_stock)
    if may("accounts.view_mail") or may("accounts.change_mail"):
        unsent = failing_mail().defer("body").order_by("-pk")
        cards["mail"] = {"count": unsent.count(), "rows": unsent[:ROWS_PER_CARD]}
    return cards


def _queue(request: HttpRequest, name: str) -> dict[str, Any]:
    queue = queries.QUEUES[name]
    orders = list(queue.orders()[:ROWS_PER_CARD])
    printed = OrderLine.objects.filter(order__in=orders, format=Format.PRINT)
    copies = dict(
        printed.values_list("order").annotate(n=Sum("quantity") - Sum("refunded_quantity"))
    )
    return {
        "name": name,
        "queue": queue,
        "count": queue.orders().count(),
        "rows": [(each, copies.get(each.pk), queries.next_step(request, each)) for each in orders],
    }


def _refunds(request: HttpRequest) -> dict[str, Any]:
    owed = owed_refunds().select_related("order").order_by("state", "pk")  # The failed come first.
    return {"count": owed.count(), "rows": queries.refund_rows(request, owed[:ROWS_PER_CARD])}


def _disputes() -> QuerySet[Dispute]:
    """All that are undecided, since each has a deadline, and the latest losses."""
    is_lost_lately = Q(state=Dispute.State.LOST, lost_at__gt=timezone.now() - LOSSES_SHOWN_FOR)
    shown = Dispute.objects.filter(Q(state__in=Dispute.UNDECIDED) | is_lost_lately)
    return shown.select_related("order").order_by(F("respond_by").asc(nulls_last=True), "pk")


def _takings(shop: Storefront) -> list[tuple[str, dict[str, Takings]]]:
    today = timezone.localdate()
    spans = {
        _("Today"): DateRange(today, today),
        _("This month"): DateRange(today.replace(day=1), today),
    }
    return [(name, takings(days) or {shop.currency: Takings()}) for name, days in spans.items()]


def _low_stock(threshold: int) -> dict[str, Any]:
    """First the editions that sold most in the latest orders, and then the most viewed."""
    low = running_low(Edition.objects.all(), threshold)
    sold: Counter[int] = Counter()
    latest = OrderLine.objects.order_by("-pk")[:RECENT_LINES]
    for edition, quantity, status in latest.values_list("edition", "quantity", "order__status"):
        if edition and status != Status.CANCELLED:
            sold[edition] += quantity
    selling = low.filter(pk__in=list(sold)).values_list("pk", flat=True)
    ids = sorted(selling, key=lambda pk: (-sold[pk], pk))[:ROWS_PER_CARD]
    if len(ids) < ROWS_PER_CARD:
        others = low.exclude(pk__in=ids).order_by("-book__popularity", "stock", "pk")
        ids += others.values_list("pk", flat=True)[: ROWS_PER_CARD - len(ids)]
    found = Edition.objects.select_related("book").in_bulk(ids)
    url = f"{reverse('admin:shop_edition_changelist')}?show=low"
    return {"editions": [found[pk] for pk in ids if pk in found], "url": url}


# What a new shop must do before it goes live


class ChecklistItem(NamedTuple):
    title: str
    hint: str
    is_done: bool
    # The model on whose admin page it is done. It is empty for the owners' set-up page.
    model: str = ""
    is_optional: bool = False

    @property
    def url(self) -> str:
        return reverse(
            f"admin:{f'shop_{self.model}' if self.model else 'core_storedsetting'}_changelist"
        )

    @property
    def permission(self) -> str:
        # Only owners have a permission that does not exist.
        return f"shop.change_{self.model}" if self.model else "core.change_storedsetting"


def _checklist_items(shop: Storefront) -> list[ChecklistItem]:
    has_rates = ShippingRate.objects.exists()
    can_prepay = bool(shop.bank_details or stripe_keys().secret_key)
    is_pickup_only = shop.offers_pickup and not has_rates
    return [
        ChecklistItem(
            _("Fill in the shop's details"),
            _("Its address, country and email go on receipts and packing slips."),
            bool(shop.address and shop.country and shop.email),
            "storefront",
        ),
        ChecklistItem(
            _("Add your books"),
            _("One by one, or from a spreadsheet. A book needs a price to be sold."),
            Book.objects.listed().exclude(from_price=None, ebook_price=None).exists(),
            "book",
        ),
        ChecklistItem(
            _("Set shipping rates"),
            _("The shop ships only to countries that have one. Not needed for pickup alone."),
            has_rates,
            "shippingrate",
            is_optional=is_pickup_only,
        ),
        ChecklistItem(
            _("Offer online payment or bank transfer"),
            _("Shipping needs bank details or Stripe's keys. Not needed for pickup alone."),
            can_prepay,
            "storefront",
            is_optional=is_pickup_only,
        ),
        ChecklistItem(
            _("Set tax rates"),
            _("Without one, no tax is charged. Not needed if you collect none."),
            TaxRate.objects.exists(),
            "taxrate",
            is_optional=True,
        ),
        ChecklistItem(
            _("Write your policies"),
            _("Terms, returns and privacy."),
            PolicyPage.objects.exists(),
            "policypage",
        ),
        ChecklistItem(
            _("Name a mail server"),
            _("Until then, no receipt reaches a buyer."),
            has_mail_server(),
        ),
    ]


def _checklist(request: HttpRequest, shop: Storefront) -> list[ChecklistItem]:
    """The items that this person may do. It is empty once the required ones are done."""
    items = [item for item in _checklist_items(shop) if request.user.has_perm(item.permission)]
    return [] if all(item.is_done or item.is_optional for item in items) else items


# The menu

# By the feature that holds the model. Any other belongs with the catalogue.
SECTION_OF = {
    "orders": "orders",
    "payments": "orders",
    "chapters": "publishing",
    "epub": "publishing",
    "storefront": "settings",
    "shipping": "settings",
    "tax": "settings",
    "discounts": "orders",
}
COME_FIRST = {"Order", "Book", "Edition", "Storefront"}


def menu_sections(request: HttpRequest, models: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Sorts the shop's pages by purpose. Entries are as `AdminSite.get_app_list` has them."""
    titles = {
        "orders": _("Selling"),
        "catalogue": _("Catalogue"),
        "publishing": _("Publishing"),
        "settings": _("Shop settings"),
    }
    pages: dict[str, list[dict[str, Any]]] = {name: [] for name in titles}
    for model in sorted(models, key=lambda model: model["object_name"] not in COME_FIRST):
        feature = model["model"].__module__.split(".")[1]
        pages[SECTION_OF.get(feature, "catalogue")].append(model)
    if request.user.has_perm(roles.HANDLE_ORDERS):
        url = reverse("admin:counter")
        pages["orders"].append({"name": _("Counter"), "object_name": "Counter", "admin_url": url})
    if request.user.has_perm(roles.SEE_SALES):
        url = reverse("admin:shop_order_sales")
        pages["orders"].append(
            {"name": _("Export sales"), "object_name": "Sales", "admin_url": url}
        )
    return [
        {
            "name": titles[name],
            "app_label": f"shop-{name}",
            "app_url": listed[0]["admin_url"] or listed[0]["add_url"],
            "models": listed,
        }
        for name, listed in pages.items()
        if listed
    ]
