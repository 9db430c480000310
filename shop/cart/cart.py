"""A cart is a Redis hash of edition id to quantity. Prices and stock always come from SQL."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Self

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict, Invalid
from core.redis.client import redis, script
from core.redis.keys import Expiring
from shop.catalogue.models import Book, Edition, EditionFormat, Format
from shop.catalogue.queries import editions_by_id
from shop.catalogue.stock import lock_editions
from shop.storefront.money import round_money
from shop.storefront.queries import shop_details

# A hash of a cart's lines. If it is lost, the cart is empty.
CART = Expiring("shop:cart:{owner}", ttl=timedelta(days=7))
# Marks a cart that is being ordered.
CHECKOUT = Expiring("shop:checkout:{owner}", ttl=timedelta(minutes=1))
MAX_LINES = 200
MAX_QUANTITY = 9999

# Sets a line to the quantity, adds that much, or raises it to that. Returns 0 if the cart is full.
PUT = """
local book, quantity = ARGV[1], tonumber(ARGV[2])
local held = redis.call('HGET', KEYS[1], book)
if not held and redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[4]) then return 0 end
if ARGV[3] == 'add' then quantity = quantity + (tonumber(held) or 0) end
if ARGV[3] == 'raise' then quantity = math.max(quantity, tonumber(held) or 0) end
redis.call('HSET', KEYS[1], book, math.min(quantity, tonumber(ARGV[5])))
redis.call('EXPIRE', KEYS[1], ARGV[6])
return 1
"""

# Moves the second cart into the first; a book in both keeps the larger quantity.
# Returns the items of which the first had more than the second.
MERGE = """
local held, grown = redis.call('HGETALL', KEYS[1]), {}
local moved = redis.call('HGETALL', KEYS[2])
if #moved == 0 then return grown end
for i = 1, #held, 2 do
  if tonumber(held[i + 1]) > (tonumber(redis.call('HGET', KEYS[2], held[i])) or 0) then
    grown[#grown + 1] = held[i]
    redis.call('HSET', KEYS[2], held[i], held[i + 1])
  end
end
redis.call('RENAME', KEYS[2], KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[1])
return grown
"""

# Subtracts quantities, so that what another tab added meanwhile stays, and ends the checkout.
SUBTRACT = """
for i = 1, #ARGV, 2 do
  if redis.call('HINCRBY', KEYS[1], ARGV[i], -ARGV[i + 1]) <= 0 then
    redis.call('HDEL', KEYS[1], ARGV[i])
  end
end
redis.call('DEL', KEYS[2])
"""

# Renames a field, adding its quantity to the new one's, up to a limit.
RENAME = """
local held = redis.call('HGET', KEYS[1], ARGV[1])
if not held then return end
local sum = held + (redis.call('HGET', KEYS[1], ARGV[2]) or 0)
redis.call('HSET', KEYS[1], ARGV[2], math.min(sum, tonumber(ARGV[3])))
redis.call('HDEL', KEYS[1], ARGV[1])
"""


@dataclass(frozen=True)
class Line:
    edition: Edition
    quantity: int
    # The problem with an e-book that the member has ordered before. See `mark_ordered_ebooks`.
    already_ordered: str = ""

    @property
    def book(self) -> Book:
        return self.edition.book

    @property
    def format(self) -> Format:
        return self.edition.line_format

    @property
    def is_ebook(self) -> bool:
        return self.edition.is_ebook

    def price_in(self, currency: str) -> Decimal:
        return round_money(self.edition.current_price or Decimal(0), currency)

    @cached_property
    def price(self) -> Decimal | None:
        return self.price_in(shop_details().currency) if self.edition.is_for_sale else None

    @property
    def total(self) -> Decimal:
        return (self.price or Decimal(0)) * self.quantity

    @cached_property
    def problem(self) -> str:
        """Why this line cannot be ordered as it stands, if it cannot."""
        edition = self.edition
        facts = {"title": self.book if self.is_ebook else edition, "stock": edition.orderable}
        if not edition.is_for_sale:
            return _("“%(title)s” is not for sale now.") % facts
        if self.is_ebook:
            return self.already_ordered
        if edition.orderable >= self.quantity:
            return ""
        if edition.orderable:
            return _("“%(title)s” has only %(stock)d left.") % facts
        if edition.is_forthcoming:
            return _("No more of “%(title)s” can be pre-ordered.") % facts
        return _("“%(title)s” is sold out.") % facts


def cart_total(lines: Iterable[Line]) -> Decimal:
    return sum((line.total for line in lines), Decimal(0))


@dataclass(frozen=True)
class Cart:
    owner: str

    @classmethod
    def of_member(cls, member: Member) -> Self:
        return cls(f"member:{member.pk}")

    @classmethod
    def of_guest(cls, token: str) -> Self:
        return cls(f"guest:{token}")

    @property
    def key(self) -> str:
        return CART.name(self.owner)

    def quantities(self) -> dict[int, int]:
        """By edition id. Reading a cart also renews its lifetime."""
        with redis().pipeline(transaction=False) as pipe:
            pipe.hgetall(self.key)
            pipe.expire(self.key, CART.seconds)
            held, _renewed = pipe.execute()
        if older := [field.decode() for field in held if b":" in field]:
            self._upgrade(older)
            return self.quantities()
        return {int(field): int(quantity) for field, quantity in held.items()}

    def _upgrade(self, fields: list[str]) -> None:
        """Before editions, a field was "BOOK:FORMAT". A book's print edition got the book's id."""
        for field in fields:
            book, _colon, format = field.partition(":")
            edition, limit = int(book), MAX_QUANTITY
            if format == Format.EBOOK:
                of_book = Q(book=book) | Q(book__merged_books=book)
                ebook = Edition.objects.filter(of_book, format=EditionFormat.EBOOK).first()
                edition, limit = ebook.pk if ebook else 0, 1
            script(RENAME)(keys=[self.key], args=[field, edition, limit])

    def lines(self, *, lock: bool = False) -> list[Line]:
        quantities = self.quantities()
        found = lock_editions(quantities) if lock else editions_by_id(quantities)
        return self.build_lines(quantities, found)

    def build_lines(
        self, quantities: Mapping[int, int], editions: Mapping[int, Edition]
    ) -> list[Line]:
        """An edition that is missing from `editions` has been deleted, and leaves the cart."""
        if deleted := quantities.keys() - editions.keys():
            redis().hdel(self.key, *map(str, deleted))
        lines = [Line(editions[pk], count) for pk, count in quantities.items() if pk in editions]
        return sorted(lines, key=lambda line: (line.book.pk, line.format, line.edition.pk))

    def add(self, edition: Edition, quantity: int = 1) -> None:
        self._put(Line(edition, quantity), "add")

    def raise_to(self, edition: Edition, quantity: int) -> None:
        self.quantities()  # Upgrades an older cart.
        self._put(Line(edition, quantity), "raise")

    def set(self, edition: Edition, quantity: int) -> None:
        self.quantities()  # Upgrades an older cart.
        if quantity == 0:
            redis().hdel(self.key, str(edition.pk))
        else:
            self._put(Line(edition, quantity), "set")

    def _put(self, line: Line, mode: str) -> None:
        if not 0 < line.quantity <= MAX_QUANTITY:
            raise Invalid(_("Choose from 1 to %(limit)d copies.") % {"limit": MAX_QUANTITY})
        if not line.edition.is_for_sale:
            raise Conflict(line.problem)
        limits = [MAX_LINES, 1 if line.is_ebook else MAX_QUANTITY, CART.seconds]
        if not script(PUT)(keys=[self.key], args=[line.edition.pk, line.quantity, mode, *limits]):
            raise Conflict(_("A cart holds at most %(limit)d titles.") % {"limit": MAX_LINES})

    def merge(self, other: "Cart") -> list[int]:
        """Moves `other` into this cart. Returns the editions of which this one had more."""
        for cart in (self, other):
            cart.quantities()  # Upgrades an older cart.
        return sorted(map(int, script(MERGE)(keys=[self.key, other.key], args=[CART.seconds])))

    def checkout_id(self) -> str:
        """The same for every attempt to order this cart, until `subtract` has emptied it.

        The cart is emptied only after its order commits. An attempt in between finds that order
        by this id, and is refused.
        """
        new = secrets.token_hex(16)
        held = redis().set(CHECKOUT.name(self.owner), new, ex=CHECKOUT.seconds, nx=True, get=True)
        return held.decode() if isinstance(held, bytes) else new

    def subtract(self, lines: Iterable[Line]) -> None:
        pairs = [number for line in lines for number in (line.edition.pk, line.quantity)]
        script(SUBTRACT)(keys=[self.key, CHECKOUT.name(self.owner)], args=pairs)
