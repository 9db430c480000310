"""A Stripe account in memory, with the rules that Stripe documents for what the shop uses."""

import secrets
import time
from copy import deepcopy

from shop.tests.payments.library_types import mistakes_in_answer

# The least that can be charged, in Stripe's units. Other currencies are not supported here.
MINIMUM = {"usd": 50, "eur": 50, "jpy": 50, "huf": 17500, "isk": 100, "ugx": 100, "kwd": 200}
MULTIPLE_OF = {"isk": 100, "ugx": 100, "kwd": 10}


class Refused(Exception):
    def __init__(self, message, status=400, kind="invalid_request_error"):
        self.status, self.body = status, {"error": {"type": kind, "message": message}}


def require(condition, message):
    if not condition:
        raise Refused(message)


def shown(item):
    """As the API gives it: without what only the account itself remembers."""
    return {
        name: value
        for name, value in item.items()
        if name not in ("line_items", "payment_intent_data")
    }


class Account:
    def __init__(self, url):
        self.url = url
        self.objects, self.events = {}, []
        self.refund_status = "succeeded"
        self.manages_payments = False  # The account's default for Managed Payments.
        self.livemode = True  # As the latest request's key.
        self.mistakes = []  # Against the types in Stripe's library.

    def new(self, prefix, kind, **fields):
        made = {"id": f"{prefix}_{secrets.token_hex(12)}", "object": kind, **fields}
        made.setdefault("created", int(time.time()))
        self.objects[made["id"]] = made
        return made

    def get(self, id):
        if id not in self.objects:
            raise Refused(f"No such object: '{id}'", 404)
        return self.objects[id]

    def all(self, kind, **wanted):
        found = [item for item in list(self.objects.values()) if item["object"] == kind]
        return [item for item in found if wanted.items() <= item.items()]

    @property
    def sessions(self):
        return self.all("checkout.session")

    @property
    def refunds(self):
        return self.all("refund")

    def announce(self, kind, subject):
        data = {"object": deepcopy(shown(subject))}
        self.events.append(self.new("evt", "event", type=kind, data=data))
        if subject["object"] != "customer":
            self.mistakes += mistakes_in_answer(self.events[-1])

    def create_session(self, form):
        is_managed = form.get("managed_payments", {}).get("enabled", self.manages_payments)
        require(is_managed in (False, "false"), "Invalid line_items[0]: the tax code is missing.")
        require(form.get("mode") == "payment", "Invalid mode.")
        for name in ("success_url", "cancel_url"):
            require(form.get(name, "").startswith(("http://", "https://")), "Not a valid URL.")
        lifetime = int(form["expires_at"]) - time.time()
        require(30 * 60 <= lifetime <= 24 * 3600, "expires_at must be 30 minutes to 24 hours away.")
        items = list(form.get("line_items", {}).values())
        require(1 <= len(items) <= 100, "There must be 1 to 100 line items.")
        (currency,) = {item["price_data"]["currency"] for item in items}
        require(currency in MINIMUM, f"Invalid currency: {currency}.")
        total = 0
        for item in items:
            price = item["price_data"]
            require(price["unit_amount"].isdecimal(), "Invalid non-negative integer.")
            require(int(price["unit_amount"]) % MULTIPLE_OF.get(currency, 1) == 0, "Bad fraction.")
            require(price["product_data"]["name"], "A product needs a name.")
            require(int(item["quantity"]) >= 1, "A quantity must be 1 or more.")
            total += int(price["unit_amount"]) * int(item["quantity"])
        require(total >= MINIMUM[currency], "The total amount due is below the minimum.")
        session = self.new(
            "cs_live" if self.livemode else "cs_test",
            "checkout.session",
            **{**form, "line_items": items, "expires_at": int(form["expires_at"])},
            livemode=self.livemode,
            amount_total=total,
            currency=currency,
            status="open",
            payment_status="unpaid",
            payment_intent=None,
        )
        session["managed_payments"] = {"enabled": False}
        session["url"] = f"{self.url}/pay/{session['id']}"
        return session

    def expire(self, session):
        require(session["status"] == "open", "Only an open session can be expired.")
        session.update(status="expired", url=None)
        self.announce("checkout.session.expired", session)
        return session

    def pay(self, session, *, delayed=False):
        require(session["status"] == "open", "This page is closed.")
        status = "processing" if delayed else "succeeded"
        intent = self.new("pi", "payment_intent", status=status, amount=session["amount_total"])
        session.update(status="complete", url=None, payment_intent=intent["id"])
        session["payment_status"] = "unpaid" if delayed else "paid"
        self.announce("checkout.session.completed", session)

    def issue_voucher(self, session, action="multibanco_display_details", **details):
        """The page is filled in, but the buyer has yet to pay."""
        self.pay(session, delayed=True)
        intent = self.get(session["payment_intent"])
        intent.update(status="requires_action", next_action={"type": action, action: details})

    def clear(self, session, *, succeeds):
        """Ends a delayed payment. After a failure the session itself looks as it did before."""
        intent = self.get(session["payment_intent"])
        intent["status"] = "succeeded" if succeeds else "requires_payment_method"
        intent["next_action"] = None
        session["payment_status"] = "paid" if succeeds else "unpaid"
        outcome = "succeeded" if succeeds else "failed"
        self.announce(f"checkout.session.async_payment_{outcome}", session)

    def create_refund(self, form):
        intent = self.get(form["payment_intent"])
        require(intent["status"] == "succeeded", "There is no successful charge to refund.")
        disputes = self.all("dispute", payment_intent=intent["id"])
        is_barred = any(d["status"] in ("needs_response", "under_review", "lost") for d in disputes)
        require(not is_barred, "The charge is disputed.")
        earlier = self.all("refund", payment_intent=intent["id"])
        left = intent["amount"] - sum(r["amount"] for r in earlier if r["status"] != "failed")
        amount = int(form.get("amount", left))
        require(0 < amount <= left, "The amount is greater than what is left of the charge.")
        refund = self.new(
            "re",
            "refund",
            amount=amount,
            payment_intent=intent["id"],
            metadata=form.get("metadata", {}),
            status=self.refund_status,
        )
        self.announce("refund.created", refund)
        return refund

    def end_refund(self, refund, status):
        refund["status"] = status
        if status == "failed":
            refund["failure_reason"] = "expired_or_canceled_card"
            self.announce("refund.failed", refund)
        self.announce("refund.updated", refund)

    def dispute(self, session, status="needs_response", amount=None):
        dispute = self.new(
            "du",
            "dispute",
            amount=amount or session["amount_total"],
            currency=session["currency"],
            payment_intent=session["payment_intent"],
            reason="product_not_received",
            status=status,
            evidence_details={"due_by": int(time.time()) + 7 * 86400},
            balance_transactions=[],
        )
        self.announce("charge.dispute.created", dispute)
        return dispute

    def move_dispute(self, dispute, status):
        dispute["status"] = status
        is_closed = status in ("won", "lost", "warning_closed", "prevented")
        self.announce(f"charge.dispute.{'closed' if is_closed else 'updated'}", dispute)
