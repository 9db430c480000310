"""Taking copies out of stock for an order, and putting them back.

What is pre-ordered takes no stock. Its line awaits it, until `preorders` fills that.
"""

from collections.abc import Iterable, Mapping, Sequence

from accounts.models import Member
from shop.catalogue import bulk
from shop.catalogue.models import Format, Reason, StockMovement
from shop.catalogue.stock import lock_editions, move_stock
from shop.catalogue.summary import refresh_summaries
from shop.orders import states
from shop.orders.models import HOLDING_STOCK, Order, OrderLine


def printed_copies(lines: Iterable[OrderLine]) -> int:
    return sum(line.kept_quantity for line in lines if not line.is_ebook)


def set_awaited(line: OrderLine) -> None:
    """For a line that is being ordered: what its edition's stock does not cover."""
    assert line.edition
    if line.is_ebook:
        line.awaited = line.kept_quantity if line.edition.is_forthcoming else 0
    else:
        line.awaited = max(0, line.kept_quantity - line.edition.stock)


def take(order: Order, lines: Sequence[OrderLine], *, by: Member | None) -> None:
    """The caller has locked each line's edition, checked it, and called `set_awaited`."""
    printed = [line for line in lines if not line.is_ebook]
    _count_preorders((line, line.awaited) for line in printed)
    taken = [(line, line.awaited - line.kept_quantity) for line in printed]
    _move_copies(order, taken, Reason.SALE, by=by)


def put_back(
    order: Order,
    copies: Mapping[int, int],
    reason: Reason,
    *,
    by: Member | None = None,
    restocked: Mapping[int, int] | None = None,
) -> None:
    """The buyer gives up these copies, by line id. Those still awaited are given up first.

    The rest go back in stock, or as many as `restocked` says.
    """
    lines = _locked_lines(order)
    dropped = {line: min(line.awaited, copies.get(line.pk, 0)) for line in lines}
    for line, count in dropped.items():
        line.awaited -= count
    bulk.update_columns((line, ["awaited"]) for line, count in dropped.items() if count)
    printed = [line for line in lines if line.edition and not line.is_ebook]
    _count_preorders((line, -dropped[line]) for line in printed)
    wanted = copies if restocked is None else restocked
    returned = [(line, max(0, wanted.get(line.pk, 0) - dropped[line])) for line in printed]
    _move_copies(order, returned, reason, by=by)


def release(order: Order, *, by: Member | None = None) -> None:
    """For an order that is cancelled."""
    copies = {line.pk: line.kept_quantity for line in OrderLine.objects.filter(order=order)}
    put_back(order, copies, Reason.CANCELLATION, by=by)
    states.update(order, is_waiting=False)


def reserve_again(order: Order) -> bool:
    """Takes all the copies of an expired order. Returns False, and takes none, if any is gone."""
    lines = _locked_lines(order)
    for line in lines:
        if not line.edition or not (line.is_ebook or line.edition.orderable >= line.kept_quantity):
            return False
        set_awaited(line)
    bulk.update_columns((line, ["awaited"]) for line in lines)
    take(order, lines, by=None)
    states.update(order, is_waiting=states.must_wait(lines))
    return True


def _move_copies(
    order: Order, changes: Iterable[tuple[OrderLine, int]], reason: Reason, *, by: Member | None
) -> None:
    move_stock(
        [
            StockMovement(
                edition=line.edition, change=change, reason=reason, order_number=order.pk, by=by
            )
            for line, change in changes
            if change and line.edition
        ]
    )


def _locked_lines(order: Order) -> list[OrderLine]:
    lines = OrderLine.objects.filter(order=order)
    editions = lock_editions(set(lines.exclude(edition=None).values_list("edition", flat=True)))
    found = list(lines)  # Read only now, since a delivery may have filled one meanwhile.
    for line in found:
        line.edition = editions.get(line.edition_id or 0)
    return found


def _count_preorders(changes: Iterable[tuple[OrderLine, int]]) -> None:
    editions = {line.edition: count for line, count in changes if count and line.edition}
    for edition, count in editions.items():
        edition.preordered += count
    bulk.update_columns((edition, ["preordered"]) for edition in editions)
    refresh_summaries({edition.book_id for edition in editions})


def reserved_skus() -> set[str]:
    """The editions of which some copies are ordered but still in the shop."""
    lines = OrderLine.objects.filter(order__status__in=HOLDING_STOCK, format=Format.PRINT)
    return set(lines.values_list("sku", flat=True))
