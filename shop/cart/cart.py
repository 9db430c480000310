"""A cart is a Redis hash of book and format to quantity. Prices and stock always come from SQL."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple, Self

from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict, Invalid
from core.redis.client import redis, script
from core.redis.keys import Expiring
from shop.catalogue.models import Book, Format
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


class Item(NamedTuple):
    book_id: int
    format: str

    @classmethod
    def parse(cls, field: bytes) -> Self:
        book_id, _colon, format = field.decode().partition(":")
        return cls(int(book_id), format)

    def __str__(self) -> str:
        return f"{self.book_id}:{self.format}"


@dataclass(frozen=True)
class Line:
    book: Book
    quantity: int
    format: str = Format.PRINT
    # The problem with an e-book that the member has ordered before. See `mark_ordered_ebooks`.
    already_ordered: str = ""

    @property
    def item(self) -> Item:
        return Item(self.book.pk, self.format)

    @property
    def is_ebook(self) -> bool:
        return self.format == Format.EBOOK

    def price_in(self, currency: str) -> Decimal:
        return round_money(self.book.price_of(self.format) or Decimal(0), currency)

    @property
    def price(self) -> Decimal | None:
        return self.price_in(shop_details().currency) if self.book.sells(self.format) else None

    @property
    def total(self) -> Decimal:
        return (self.price or Decimal(0)) * self.quantity

    @property
    def problem(self) -> str:
        """Why this line cannot be ordered as it stands, if it cannot."""
        facts = {"title": self.book.title, "stock": self.book.stock}
        if not self.book.sells(self.format):
            return _("“%(title)s” is not for sale now.") % facts
        if self.is_ebook:
            return self.already_ordered
        if not self.book.stock:
            return _("“%(title)s” is sold out.") % facts
        if self.book.stock < self.quantity:
            return _("“%(title)s” has only %(stock)d left.") % facts
        return ""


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

    def quantities(self) -> dict[Item, int]:
        """Reading a cart also renews its lifetime."""
        with redis().pipeline(transaction=False) as pipe:
            pipe.hgetall(self.key)
            pipe.expire(self.key, CART.seconds)
            held, _renewed = pipe.execute()
        return {Item.parse(field): int(quantity) for field, quantity in held.items()}

    def lines(self, *, lock: bool = False) -> list[Line]:
        """Sorted by book id, since every writer must lock books in that order."""
        quantities = self.quantities()
        rows = Book.objects.filter(pk__in=[item.book_id for item in quantities]).order_by("pk")
        books = {book.pk: book for book in (rows.select_for_update() if lock else rows)}
        return self.build_lines(quantities, books)

    def build_lines(self, quantities: Mapping[Item, int], books: Mapping[int, Book]) -> list[Line]:
        """A book that is missing from `books` has been deleted, and leaves the cart."""
        if deleted := [item for item in quantities if item.book_id not in books]:
            redis().hdel(self.key, *map(str, deleted))
        return [
            Line(books[item.book_id], quantities[item], item.format)
            for item in sorted(quantities)
            if item.book_id in books
        ]

    def add(self, book: Book, quantity: int = 1, format: str = Format.PRINT) -> None:
        self._put(Line(book, quantity, format), "add")

    def raise_to(self, book: Book, quantity: int, format: str = Format.PRINT) -> None:
        self._put(Line(book, quantity, format), "raise")

    def set(self, book: Book, quantity: int, format: str = Format.PRINT) -> None:
        if quantity == 0:
            redis().hdel(self.key, str(Item(book.pk, format)))
        else:
            self._put(Line(book, quantity, format), "set")

    def _put(self, line: Line, mode: str) -> None:
        if not 0 < line.quantity <= MAX_QUANTITY:
            raise Invalid(_("Choose from 1 to %(limit)d copies.") % {"limit": MAX_QUANTITY})
        if not line.book.sells(line.format):
            raise Conflict(line.problem)
        limits = [MAX_LINES, 1 if line.is_ebook else MAX_QUANTITY, CART.seconds]
        if not script(PUT)(keys=[self.key], args=[str(line.item), line.quantity, mode, *limits]):
            raise Conflict(_("A cart holds at most %(limit)d titles.") % {"limit": MAX_LINES})

    def merge(self, other: "Cart") -> list[Item]:
        """Moves `other` into this cart. Returns the items of which this one had more."""
        grown = script(MERGE)(keys=[self.key, other.key], args=[CART.seconds])
        return sorted(map(Item.parse, grown))

    def checkout_id(self) -> str:
        """The same for every attempt to order this cart, until `subtract` has emptied it.

        The cart is emptied only after its order commits. An attempt in between finds that order
        by this id, and is refused.
        """
        new = secrets.token_hex(16)
        held = redis().set(CHECKOUT.name(self.owner), new, ex=CHECKOUT.seconds, nx=True, get=True)
        return held.decode() if isinstance(held, bytes) else new

    def subtract(self, quantities: Mapping[Item, int]) -> None:
        pairs = [str(part) for pair in quantities.items() for part in pair]
        script(SUBTRACT)(keys=[self.key, CHECKOUT.name(self.owner)], args=pairs)
