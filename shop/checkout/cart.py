"""A cart is a Redis hash of book id to quantity. Prices and stock always come from SQL."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Self

from django.utils.translation import gettext as _

from accounts.models import Member
from core.connection import redis, script
from core.errors import Conflict, Invalid
from core.keys import Expiring
from shop.catalogue.models import Book

CART = Expiring("shop:cart:{owner}", ttl=timedelta(days=7))
CHECKOUT = Expiring("shop:checkout:{owner}", ttl=timedelta(minutes=1))
MAX_LINES = 200
MAX_QUANTITY = 9999

# Sets a line to the quantity, or raises it by that much. Returns 0 if the cart is full.
PUT = """
local book, quantity = ARGV[1], tonumber(ARGV[2])
local held = redis.call('HGET', KEYS[1], book)
if not held and redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[4]) then return 0 end
if ARGV[3] == 'add' then quantity = quantity + (tonumber(held) or 0) end
redis.call('HSET', KEYS[1], book, math.min(quantity, tonumber(ARGV[5])))
redis.call('EXPIRE', KEYS[1], ARGV[6])
return 1
"""

# Moves the second cart into the first; a book in both keeps the larger quantity.
# Returns 1 if the first held something that the second did not.
MERGE = """
local moved = redis.call('HGETALL', KEYS[2])
local differs = false
for i = 1, #moved, 2 do
  local held = tonumber(redis.call('HGET', KEYS[1], moved[i])) or 0
  differs = differs or held > tonumber(moved[i + 1])
  redis.call('HSET', KEYS[1], moved[i], math.max(held, tonumber(moved[i + 1])))
end
redis.call('DEL', KEYS[2])
redis.call('EXPIRE', KEYS[1], ARGV[1])
return #moved > 0 and (differs or redis.call('HLEN', KEYS[1]) > #moved / 2) and 1 or 0
"""

# Takes quantities out, so that what was added in another tab meanwhile stays.
TAKE = """
for i = 1, #ARGV, 2 do
  if redis.call('HINCRBY', KEYS[1], ARGV[i], -ARGV[i + 1]) <= 0 then
    redis.call('HDEL', KEYS[1], ARGV[i])
  end
end
redis.call('DEL', KEYS[2])
"""


@dataclass(frozen=True)
class Line:
    book: Book
    quantity: int

    @property
    def total(self) -> Decimal:
        return (self.book.price or Decimal(0)) * self.quantity

    @property
    def problem(self) -> str:
        """Why this line cannot be ordered as it stands, if it cannot."""
        facts = {"title": self.book.title, "stock": self.book.stock}
        if not self.book.is_for_sale:
            return _("“%(title)s” is not for sale now.") % facts
        if not self.book.stock:
            return _("“%(title)s” is sold out.") % facts
        if self.book.stock < self.quantity:
            return _("“%(title)s” has only %(stock)d left.") % facts
        return ""


def total(lines: Iterable[Line]) -> Decimal:
    return sum((line.total for line in lines), Decimal("0.00"))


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
        """Reading a cart also renews its lifetime."""
        with redis().pipeline(transaction=False) as pipe:
            pipe.hgetall(self.key)
            pipe.expire(self.key, CART.seconds)
            held, _renewed = pipe.execute()
        return {int(book): int(quantity) for book, quantity in held.items()}

    def lines(self, *, lock: bool = False) -> list[Line]:
        """In id order, which with `lock` is the order every writer locks books in."""
        quantities = self.quantities()
        books = Book.objects.filter(pk__in=quantities).order_by("pk")
        lines = [Line(b, quantities[b.pk]) for b in (books.select_for_update() if lock else books)]
        if deleted := quantities.keys() - {line.book.pk for line in lines}:
            redis().hdel(self.key, *map(str, deleted))
        return lines

    def add(self, book: Book, quantity: int = 1) -> None:
        self._put(book, quantity, "add")

    def set(self, book: Book, quantity: int) -> None:
        if quantity == 0:
            redis().hdel(self.key, str(book.pk))
        else:
            self._put(book, quantity, "set")

    def _put(self, book: Book, quantity: int, mode: str) -> None:
        if not 0 < quantity <= MAX_QUANTITY:
            raise Invalid(_("Choose from 1 to %(limit)d copies.") % {"limit": MAX_QUANTITY})
        if not book.is_for_sale:
            raise Conflict(Line(book, quantity).problem)
        limits = [MAX_LINES, MAX_QUANTITY, CART.seconds]
        if not script(PUT)(keys=[self.key], args=[book.pk, quantity, mode, *limits]):
            raise Conflict(_("A cart holds at most %(limit)d titles.") % {"limit": MAX_LINES})

    def absorb(self, other: "Cart") -> bool:
        """True if the result holds more than `other` did, which its owner should be told."""
        return bool(script(MERGE)(keys=[self.key, other.key], args=[CART.seconds]))

    def checkout_id(self) -> str:
        """The same for every attempt to order this cart, until `take` has emptied it.

        A cart is emptied after its order commits. This lets an attempt in between see that.
        """
        new = secrets.token_hex(16)
        held = redis().set(CHECKOUT.name(self.owner), new, ex=CHECKOUT.seconds, nx=True, get=True)
        return held.decode() if isinstance(held, bytes) else new

    def take(self, quantities: Mapping[int, int]) -> None:
        pairs = [number for pair in quantities.items() for number in pair]
        script(TAKE)(keys=[self.key, CHECKOUT.name(self.owner)], args=pairs)
