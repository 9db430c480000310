"""What discounts take off a cart.

Each line gets the one discount that saves most on it, and free shipping goes with any of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from shop.discounts import queries
from shop.discounts.models import Discount
from shop.storefront.money import format_money, round_money, spread

ZERO = Decimal(0)
# Says why a limit on its uses keeps a discount from this buyer, if one does.
LimitCheck = Callable[[Discount], str]


class Item(NamedTuple):
    book_id: int
    total: Decimal


@dataclass(frozen=True)
class Savings:
    by_line: list[Decimal]
    by_discount: dict[Discount, Decimal]
    free_shipping: Discount | None

    @property
    def total(self) -> Decimal:
        return sum(self.by_line, ZERO)


def find_savings(
    items: Sequence[Item],
    currency: str,
    code: str = "",
    limit_problem: LimitCheck = lambda _each: "",
) -> Savings:
    """With the current offers. A code that would save nothing more is refused, with the reason."""
    shares = {}
    coded = queries.with_code(code)
    if code and not coded:
        raise queries.unknown_code(code)
    for discount in [*queries.current_offers(), *filter(None, [coded])]:
        totals = covered_totals(discount, items)
        if not (problem := _problem(discount, totals, currency) or limit_problem(discount)):
            shares[discount] = _shares(discount, totals, currency)
        elif discount == coded:
            raise refused(discount, problem)
    best = [max(shares, key=lambda each: shares[each][n], default=None) for n in range(len(items))]
    by_line, by_discount = [ZERO] * len(items), dict[Discount, Decimal]()
    for discount, first_shares in shares.items():
        # An amount is spread again over the lines that it wins, so that none of it is lost.
        won = [
            item.total if winner == discount and share else ZERO
            for item, winner, share in zip(items, best, first_shares, strict=True)
        ]
        if any(won):
            saved = _shares(discount, won, currency)
            by_line = [one + other for one, other in zip(by_line, saved, strict=True)]
            by_discount[discount] = sum(saved, ZERO)
    free_shipping = next((each for each in shares if each.free_shipping), None)
    if coded and coded != free_shipping and coded not in by_discount:
        raise refused(coded, _("You save as much without it."))
    return Savings(by_line, by_discount, free_shipping)


def refused(discount: Discount, reason: str) -> queries.CodeRefused:
    text = _("The code %(code)s cannot be used. %(reason)s")
    return queries.CodeRefused(text % {"code": discount.code, "reason": reason})


def covered_totals(discount: Discount, items: Sequence[Item]) -> list[Decimal]:
    """Each line's total, or zero if the discount does not cover it."""
    covered = queries.covered_books(discount, {item.book_id for item in items})
    return [item.total if item.book_id in covered else ZERO for item in items]


def _problem(discount: Discount, totals: list[Decimal], currency: str) -> str:
    if reason := discount.why_not_now():
        return reason
    if not any(totals):
        return _("It covers none of these books.")
    if discount.minimum and sum(totals) < discount.minimum:
        text = _("The books that it covers must come to %s or more.")
        return text % format_money(discount.minimum, currency)
    return ""


def _shares(discount: Discount, totals: list[Decimal], currency: str) -> list[Decimal]:
    if discount.percent:
        return [round_money(total * discount.percent / 100, currency) for total in totals]
    return spread(min(discount.amount or ZERO, sum(totals, ZERO)), totals, currency)


def gaps_to_free_shipping(items: Sequence[Item]) -> Iterator[tuple[Decimal, Discount]]:
    """For each such offer that covers any of these books, how much more it needs."""
    for offer in queries.current_offers():
        if offer.free_shipping and (total := sum(covered_totals(offer, items))):
            yield max((offer.minimum or ZERO) - total, ZERO), offer
