"""Orders, with their lines, refunds, disputes and history."""

import secrets
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField
from core.errors import Conflict
from shop.catalogue.models import Book, Edition, Format
from shop.discounts.models import Discount
from shop.orders.addresses import Address
from shop.storefront.money import round_money


class Status(models.TextChoices):
    PENDING = "pending", _("Awaiting payment")
    PLACED = "placed", _("Being prepared")
    READY = "ready", _("Ready to collect")
    COLLECTED = "collected", _("Collected")
    SHIPPED = "shipped", _("Shipped")
    DELIVERED = "delivered", _("Delivered")
    CANCELLED = "cancelled", _("Cancelled")
    REFUNDED = "refunded", _("Refunded")


# In these, the order's copies are no longer for sale but are still in the shop.
HOLDING_STOCK = [Status.PENDING, Status.PLACED, Status.READY]


class Delivery(models.TextChoices):
    PICKUP = "pickup", _("Pick up at the shop")
    SHIPPING = "shipping", _("Ship to an address")
    DOWNLOAD = "download", _("Download")
    COUNTER = "counter", _("At the counter")


class Payment(models.TextChoices):
    IN_PERSON = "in-person", _("Pay at the shop")
    TRANSFER = "bank-transfer", _("Bank transfer")
    STRIPE = "stripe", _("Pay online")
    # At the counter.
    CASH = "cash", _("Cash")
    CARD = "card", _("Card")


# The orders of guests, and of members who have neither paid nor confirmed an email address. A
# guest's order that names a member's address is listed as that member's, but keeps `placed_from`
# and stays unconfirmed, since anyone can type the address. See also `Order.has_unconfirmed_buyer`.
UNCONFIRMED_BUYER = (
    models.Q(member=None) | models.Q(member__is_confirmed=False) | ~models.Q(placed_from="")
)

# The orders that expire at their `pay_by`. These include an unconfirmed buyer's free pickup, which
# counts as paid but has cost them nothing. See also `Order.can_expire`.
UNPAID = models.Q(status__in=HOLDING_STOCK) & (
    models.Q(paid_at=None)
    | (models.Q(total=0, delivery=Delivery.PICKUP) & ~models.Q(placed_from=""))
)


def _amount(label: Any, **options: Any) -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(label, max_digits=20, decimal_places=2, **options)


def new_secret() -> str:
    return secrets.token_urlsafe(18)


class Order(models.Model):
    """Created by checkout's `place_order`, and changed by `services`, `refunds` and `disputes`."""

    number = models.BigAutoField(_("number"), primary_key=True)
    # Empty for a guest, and for a deleted member: a shop must keep its sales records.
    member = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="orders"
    )
    key_digest = ExactCharField(max_length=64, unique=True, editable=False)
    checkout_id = models.CharField(max_length=32, unique=True, editable=False)
    secret = models.CharField(max_length=24, default=new_secret, editable=False)
    # For an unconfirmed buyer, a keyed digest of their network. `holds` limits each network.
    placed_from = ExactCharField(
        max_length=64, blank=True, default="", db_default="", db_index=True, editable=False
    )
    status = models.CharField(_("status"), max_length=20, choices=Status, db_index=True)

    name = models.CharField(_("name"), max_length=200)
    email = models.EmailField(_("email"), blank=True)
    phone = models.CharField(_("phone"), max_length=40, blank=True)
    note = models.TextField(_("buyer's note"), blank=True)

    delivery = models.CharField(_("delivery"), max_length=20, choices=Delivery)
    street = models.TextField(_("street"), blank=True)
    city = models.CharField(_("town or city"), max_length=100, blank=True)
    region = models.CharField(_("state or province"), max_length=100, blank=True)
    postcode = models.CharField(_("postcode"), max_length=20, blank=True)
    # The country and region whose tax applied: the buyer's, or for a pickup the shop's own.
    country = models.CharField(_("country"), max_length=2, blank=True)
    tax_region = models.CharField(max_length=100, blank=True, default="", db_default="")
    service = models.CharField(_("service"), max_length=80, blank=True, default="", db_default="")
    carrier = models.CharField(_("carrier"), max_length=80, blank=True)
    tracking_number = models.CharField(_("tracking number"), max_length=100, blank=True)
    tracking_url = models.CharField(_("tracking link"), max_length=500, blank=True)

    currency = models.CharField(_("currency"), max_length=3)
    prices_include_tax = models.BooleanField(default=True)
    # The sum of the lines' discounts.
    discount = _amount(_("discount"), default=0, db_default=0)
    shipping = _amount(_("shipping"), default=0)
    shipping_tax_percent = models.DecimalField(
        max_digits=7, decimal_places=4, default=0, db_default=0
    )
    # On the lines and the shipping together.
    tax = _amount(_("tax"), default=0)
    total = _amount(_("total"))
    # The sum of the refunds, whether paid back or still owed.
    refunded = _amount(_("refunded"), default=0)
    # What the buyer's bank took back in lost disputes, beyond the refunds that were owed.
    charged_back = _amount(_("charged back"), default=0, db_default=0)

    payment = models.CharField(_("payment"), max_length=20, choices=Payment)
    payment_reference = ExactCharField(_("payment reference"), max_length=255, blank=True)
    pay_by = models.DateTimeField(_("to be paid by"), null=True)
    paid_at = models.DateTimeField(_("paid"), null=True, db_index=True)
    # Paid through Stripe's test mode, so no money moved.
    is_test = models.BooleanField(_("test order"), default=False, db_default=False)
    # While a dispute is undecided, neither books nor money leave the shop.
    is_disputed = models.BooleanField(default=False, db_default=False, db_index=True)
    # It cannot be handed over until what was pre-ordered has come. See `preorders`.
    is_waiting = models.BooleanField(default=False, db_default=False, db_index=True)
    # Cancelled by the clock rather than by a person, so a late payment may revive it.
    has_expired = models.BooleanField(default=False)
    # Its buyer's account was deleted while it was unfinished. See `services.erase_buyer_data`.
    awaits_erasure = models.BooleanField(default=False, db_default=False, db_index=True)
    # What the buyer agreed to by placing it.
    terms = models.ForeignKey("Terms", models.PROTECT, null=True, related_name="+", editable=False)
    placed_at = models.DateTimeField(_("placed"), auto_now_add=True)

    class Meta:
        verbose_name = _("order")
        verbose_name_plural = _("orders")
        ordering = ["-number"]
        permissions = [("view_sales", "Can see takings and export sales")]

    def __str__(self) -> str:
        return _("Order %(number)s") % {"number": self.number}

    def get_absolute_url(self) -> str:
        return reverse("shop:order", args=[self.number])

    def get_status_display(self) -> str:  # type: ignore[no-redef]
        """The status, adjusted for a dispute, a pre-order, an unpaid refund or test mode."""
        label = Status(self.status).label
        if self.is_disputed and self.status in HOLDING_STOCK:
            label = _("On hold")
        elif self.is_waiting and self.status == Status.PLACED:
            label = _("Pre-ordered")
        elif self.status == Status.REFUNDED and self.owed_back:
            label = _("Refund due")
        return _("%(status)s (test)") % {"status": label} if self.is_test else str(label)

    @property
    def private_url(self) -> str:
        """Opens the order without signing in."""
        return f"{self.get_absolute_url()}?key={self.secret}"

    @property
    def pay_url(self) -> str | None:
        if self.payment != Payment.STRIPE or self.status != Status.PENDING:
            return None
        return f"{reverse('shop:pay', args=[self.number])}?key={self.secret}"

    @property
    def address(self) -> Address | None:
        if self.delivery != Delivery.SHIPPING:
            return None
        return Address(self.street, self.city, self.region, self.postcode, self.country)

    @property
    def address_lines(self) -> list[str]:
        return self.address.lines(self.name) if self.address else []

    @property
    def subtotal(self) -> Decimal:
        added = self.shipping + (0 if self.prices_include_tax else self.tax)
        return self.total + self.discount - added

    @property
    def discounts(self) -> list["DiscountUse"]:
        return list(self.discount_uses.all())

    @property
    def refundable(self) -> Decimal:
        left = self.total - self.refunded - self.charged_back if self.paid_at else 0
        return max(Decimal(left), Decimal(0))

    @property
    def paid_back(self) -> Decimal:
        refunds = self.refunds.all() if self.refunded else []
        return sum((each.amount for each in refunds if each.paid_at), Decimal(0))

    @property
    def owed_back(self) -> Decimal:
        return self.refunded - self.paid_back

    @property
    def can_expire(self) -> bool:
        is_free_pickup = not self.total and self.delivery == Delivery.PICKUP
        is_unpaid = not self.paid_at or (is_free_pickup and bool(self.placed_from))
        return is_unpaid and self.status in HOLDING_STOCK

    @property
    def can_be_marked_paid(self) -> bool:
        """By staff. Only Stripe can say that an online payment was made."""
        return not self.paid_at and self.payment != Payment.STRIPE

    @property
    def has_unconfirmed_buyer(self) -> bool:
        return bool(self.placed_from) or not (self.member and self.member.is_confirmed)

    @property
    def is_really_paid(self) -> bool:
        """Real money was paid: the order was neither free nor a test."""
        return bool(self.paid_at and self.total) and not self.is_test


def active_ebooks(lines: "models.QuerySet[OrderLine]") -> "models.QuerySet[OrderLine]":
    """The e-books that are not cancelled, refunded or charged back. Some may still be unpaid."""
    ebooks = lines.filter(format=Format.EBOOK, refunded_quantity=0, book__isnull=False)
    return ebooks.filter(order__charged_back=0).exclude(order__status=Status.CANCELLED)


def protect_sold_ebooks(collector: Any, field: Any, lines: Any, using: str) -> None:
    """An `on_delete`, so that no way of deleting a book takes it from those who bought it."""
    sold = active_ebooks(lines)
    if line := sold.filter(order__member__isnull=False).first():
        reason = _("“%(title)s” cannot be deleted, as its e-book has buyers. Unlist it instead.")
        raise Conflict(reason % {"title": line.title})
    models.SET_NULL(collector, field, lines, using)


def protect_ordered_editions(collector: Any, field: Any, lines: Any, using: str) -> None:
    """An `on_delete`: a pre-order waits for its edition."""
    if line := lines.filter(awaited__gt=0).first():
        reason = _("“%(title)s” cannot be deleted while order %(number)s waits for it.")
        raise Conflict(reason % {"title": line.label, "number": line.order_id})
    models.SET_NULL(collector, field, lines, using)


class OrderLine(models.Model):
    """Holds its own copy of what was sold, since the book may change or be deleted."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    book = models.ForeignKey(Book, protect_sold_ebooks, null=True, related_name="order_lines")
    edition = models.ForeignKey(
        Edition, protect_ordered_editions, null=True, related_name="order_lines"
    )
    sku = ExactCharField(_("SKU"), max_length=64)
    title = models.CharField(_("title"), max_length=500)
    edition_name = models.CharField(
        _("edition"), max_length=300, blank=True, db_default="", default=""
    )
    format = models.CharField(_("format"), max_length=10, choices=Format, default=Format.PRINT)
    price = models.DecimalField(_("price"), max_digits=12, decimal_places=2)
    quantity = models.PositiveIntegerField(_("quantity"))
    discount = _amount(_("discount"), default=0, db_default=0)  # On all its copies together.
    tax_percent = models.DecimalField(_("tax rate"), max_digits=7, decimal_places=4, default=0)
    tax = _amount(_("tax"), default=0)
    refunded_quantity = models.PositiveIntegerField(_("refunded"), default=0)
    # Pre-ordered copies that have not come yet. It changes only while the edition is locked.
    awaited = models.PositiveIntegerField(default=0, db_default=0, db_index=True)

    class Meta:
        verbose_name = _("line")
        verbose_name_plural = _("lines")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.quantity} × {self.label}"

    @property
    def label(self) -> str:
        return f"{self.title} ({self.edition_name})" if self.edition_name else self.title

    @property
    def is_ebook(self) -> bool:
        return self.format == Format.EBOOK

    @property
    def total(self) -> Decimal:
        return self.price * self.quantity

    @property
    def net_total(self) -> Decimal:
        return self.total - self.discount

    @property
    def kept_quantity(self) -> int:
        return self.quantity - self.refunded_quantity

    def worth(self, copies: int, currency: str) -> Decimal:
        """Of the next copies to be refunded. However they are taken, all sum to `net_total`."""
        before, after = (
            round_money(self.net_total * count / self.quantity, currency)
            for count in (self.refunded_quantity, self.refunded_quantity + copies)
        )
        return after - before


class DiscountUse(models.Model):
    """Holds its own copy of the name, since the discount may change or be deleted."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="discount_uses")
    discount = models.ForeignKey(Discount, models.SET_NULL, null=True, related_name="uses")
    name = models.CharField(max_length=130)
    code = models.CharField(max_length=40, blank=True)
    amount = _amount(_("amount"))
    is_on_shipping = models.BooleanField(default=False)
    # A keyed digest of the buyer's mailbox, for the limit on each buyer.
    buyer = ExactCharField(max_length=64, blank=True, db_index=True)

    class Meta:
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Terms(models.Model):
    """The policy pages as they once stood. Orders share a row until a page changes."""

    digest = ExactCharField(max_length=64, unique=True)
    pages = models.JSONField()  # The title and text of each.

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return ", ".join(title for title, _text in self.pages)


class Refund(models.Model):
    """Money owed back. It is pending until Stripe, or someone at the shop, has paid it."""

    class State(models.TextChoices):
        PENDING = "pending", _("To pay back")
        PAID = "paid", _("Paid back")
        FAILED = "failed", _("Failed")

    order = models.ForeignKey(Order, models.CASCADE, related_name="refunds")
    key_digest = ExactCharField(max_length=64, unique=True, editable=False)
    amount = _amount(_("amount"))
    tax = _amount(_("tax"), default=0)
    reason = models.CharField(_("reason"), max_length=300, blank=True)
    state = models.CharField(
        _("state"), max_length=10, choices=State, default=State.PENDING, db_index=True
    )
    reference = ExactCharField(_("reference"), max_length=255, blank=True)
    error = models.CharField(_("why it failed"), max_length=300, blank=True)
    created_at = models.DateTimeField(_("issued"), auto_now_add=True, db_index=True)
    paid_at = models.DateTimeField(_("paid back"), null=True)

    class Meta:
        verbose_name = _("refund")
        verbose_name_plural = _("refunds")
        ordering = ["pk"]

    def __str__(self) -> str:
        return _("Refund on order %(number)s") % {"number": self.order_id}


class Invoice(models.Model):
    """An invoice or a credit note. It is never changed, and its numbers have no gaps."""

    class Kind(models.TextChoices):
        INVOICE = "invoice", _("Invoice")
        CREDIT_NOTE = "credit-note", _("Credit note")

    order = models.ForeignKey(Order, models.CASCADE, related_name="invoices")
    refund = models.OneToOneField(Refund, models.CASCADE, null=True, related_name="credit_note")
    kind = models.CharField(max_length=12, choices=Kind)
    number = models.PositiveIntegerField()
    issued_at = models.DateTimeField(default=timezone.now)
    seller = models.JSONField()  # The shop's name, address and tax number on that day.
    total = _amount(_("total"))
    tax = _amount(_("tax"))
    copies = models.JSONField(default=list)  # Of a credit note: each refunded count and title.

    class Meta:
        ordering = ["pk"]
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["kind", "number"], name="invoice_numbers")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.reference}"

    def get_absolute_url(self) -> str:
        return reverse("shop:invoice", args=[self.order_id, self.reference])

    @property
    def reference(self) -> str:
        return f"{'INV' if self.kind == self.Kind.INVOICE else 'CN'}-{self.number:06}"


class InvoiceSeries(models.Model):
    """The last number of a kind. It is raised in the invoice's own transaction, so none is lost."""

    kind = models.CharField(max_length=12, primary_key=True)
    last = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.kind


class Dispute(models.Model):
    """The buyer has asked their bank to take a payment back. Changed under the order's lock."""

    class State(models.TextChoices):
        INQUIRY = "inquiry", _("Inquiry")
        OPEN = "open", _("Open")
        WON = "won", _("Won")
        LOST = "lost", _("Lost")
        CLOSED = "closed", _("Closed")  # It never became a chargeback.

    UNDECIDED = [State.INQUIRY, State.OPEN]

    order = models.ForeignKey(Order, models.CASCADE, related_name="disputes")
    reference = ExactCharField(_("reference"), max_length=255, unique=True)
    amount = _amount(_("amount"))
    reason = models.CharField(_("reason"), max_length=100, blank=True)
    state = models.CharField(_("state"), max_length=10, choices=State, db_index=True)
    # Empty unless the bank is waiting for the shop's answer.
    respond_by = models.DateTimeField(_("answer by"), null=True)
    # When its loss was recorded. Empty again if an appeal brings the money back.
    lost_at = models.DateTimeField(null=True)
    # When Stripe was asked, so that an older answer never replaces a newer one.
    read_at = models.DateTimeField()

    class Meta:
        verbose_name = _("dispute")
        verbose_name_plural = _("disputes")
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.reference

    @property
    def dashboard_url(self) -> str:
        mode = "test/" if self.order.is_test else ""
        return f"https://dashboard.stripe.com/{mode}disputes/{self.reference}"


class Chargeback(models.Model):
    """An entry in the accounts: money lost in a dispute or, if negative, regained."""

    dispute = models.ForeignKey(Dispute, models.CASCADE, related_name="chargebacks")
    amount = _amount(_("amount"))
    tax = _amount(_("tax"))
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.dispute}: {self.amount}"


class OrderEvent(models.Model):
    """One line of an order's history."""

    class Kind(models.TextChoices):
        PLACED = "placed", _("Placed")
        PAYMENT_DUE = "payment-due", _("Payment instructions issued")
        PAYMENT_FAILED = "payment-failed", _("Payment failed")
        PAID = "paid", _("Paid")
        ARRIVED = "arrived", _("Pre-order arrived")
        RELEASED = "released", _("E-book released")
        READY = "ready", _("Ready to collect")
        COLLECTED = "collected", _("Collected")
        SHIPPED = "shipped", _("Shipped")
        TRACKING = "tracking", _("Tracking changed")
        CANCELLED = "cancelled", _("Cancelled")
        EXPIRED = "expired", _("Not paid in time")
        REFUND = "refund", _("Refund issued")
        REFUND_PAID = "refund-paid", _("Refund paid")
        REFUND_FAILED = "refund-failed", _("Refund failed")
        REFUND_OWED = "refund-owed", _("Refund did not go through")
        DISPUTED = "disputed", _("Payment disputed")
        DISPUTE_ENDED = "dispute-ended", _("Dispute ended")
        CHARGED_BACK = "charged-back", _("Payment taken back by the bank")
        NOTE = "note", _("Note")

    # Why a refund failed is for staff. The buyer sees REFUND_OWED.
    STAFF_ONLY = [Kind.NOTE, Kind.REFUND_FAILED]

    order = models.ForeignKey(Order, models.CASCADE, related_name="events")
    kind = models.CharField(_("event"), max_length=20, choices=Kind)
    detail = models.TextField(_("detail"), blank=True)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(_("when"), default=timezone.now)

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("history")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.detail}".strip()


class HoldLock(models.Model):
    """One row, which exists only to be locked. See `holds.lock`."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "hold lock"
