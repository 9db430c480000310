"""What became of the order lists: which copies have come, and what they earned."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Max, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.batches import batched
from project.demand.models import Reorder
from shop.catalogue.models import Reason, StockMovement
from shop.orders.models import OrderEvent, OrderLine, Status
from shop.storefront.queries import shop_details

# After this long, copies that have not come are no longer counted on.
PATIENCE = timedelta(weeks=8)
SHOWN_FOR = timedelta(weeks=26)
SOLD = Q(order__is_test=False) & ~Q(order__status=Status.CANCELLED)
ARRIVALS = [Reason.DELIVERY, Reason.COUNT, Reason.IMPORT]


@dataclass
class Outcome:
    reorder: Reorder
    came: int = 0
    came_at: datetime | None = None
    sold: int = 0
    earned: Decimal = Decimal(0)


def next_list_number() -> int:
    return int(Reorder.objects.aggregate(last=Max("number"))["last"] or 0) + 1


def copies_on_the_way() -> Counter[int]:
    coming, since = Counter[int](), timezone.now() - PATIENCE
    for edition, outcomes in _with_arrivals().items():
        recent = (outcome for outcome in outcomes if outcome.reorder.at >= since)
        coming[edition] = sum(outcome.reorder.copies - outcome.came for outcome in recent)
    return coming


def outcomes() -> list[Outcome]:
    """The newest list first. The first sales after copies came count as theirs."""
    by_edition = _with_arrivals()
    paid = OrderLine.objects.filter(
        SOLD,
        order__paid_at__isnull=False,
        order__currency=shop_details().currency,
    )
    # A pre-order takes its copy when that comes.
    came = OrderEvent.objects.filter(order=OuterRef("order"), kind=OrderEvent.Kind.ARRIVED)
    taken_at = Coalesce(Subquery(came.order_by("-at").values("at")[:1]), "order__placed_at")
    paid = paid.annotate(at=taken_at).filter(awaited=0, at__gte=timezone.now() - SHOWN_FOR)
    for some in batched(by_edition, 2000):
        lines = paid.filter(edition__in=some).order_by("at", "pk")
        columns = "edition", "at", "quantity", "refunded_quantity", "price", "discount"
        for edition, at, quantity, refunded, price, discount in lines.values_list(*columns):
            left = quantity - refunded
            for outcome in by_edition[edition]:
                if outcome.came_at and outcome.came_at <= at:
                    copies = min(left, outcome.came - outcome.sold)
                    outcome.sold, left = outcome.sold + copies, left - copies
                    outcome.earned += copies * price - round(copies * discount / quantity, 2)
    return _newest_first(outcome for found in by_edition.values() for outcome in found)


def _with_arrivals() -> dict[int, list[Outcome]]:
    """By edition, oldest first. Copies that come fill the oldest line that still waits."""
    since, found = timezone.now() - SHOWN_FOR, defaultdict(list)
    recent = Reorder.objects.filter(at__gte=since, copies__gt=0).select_related("edition__book")
    for reorder in recent.defer("edition__book__description").order_by("number"):
        found[reorder.edition_id].append(Outcome(reorder))
    arrivals = StockMovement.objects.filter(reason__in=ARRIVALS, change__gt=0, at__gte=since)
    for some in batched(found, 2000):
        moves = arrivals.filter(edition__in=some).order_by("at", "pk")
        for edition, left, at in moves.values_list("edition", "change", "at"):
            for outcome in found[edition]:
                is_expected = outcome.reorder.at <= at <= outcome.reorder.at + PATIENCE
                if is_expected and (copies := min(left, outcome.reorder.copies - outcome.came)):
                    outcome.came, left = outcome.came + copies, left - copies
                    outcome.came_at = outcome.came_at or at
    return found


def _newest_first(found: Iterable[Outcome]) -> list[Outcome]:
    return sorted(found, key=lambda outcome: (-outcome.reorder.number, outcome.reorder.pk))
