"""What has changed since a buyer was shown their bill. The page carries what it showed."""

from typing import Any

from django.core import signing
from django.utils.translation import gettext as _

from core.text import digest
from shop.checkout.bill import Bill
from shop.storefront.money import written

SALT = "shown-bill"


def as_shown(bill: Bill) -> str:
    return signing.dumps(_facts(bill), salt=SALT, compress=True)


def _facts(bill: Bill) -> dict[str, Any]:
    return {
        "lines": {
            f"{line.book_id}:{line.format}": {
                "title": line.label,
                "price": written(line.price, bill.currency),
                "quantity": line.quantity,
            }
            for line in bill.lines
        },
        "shipping": written(bill.shipping, bill.currency),
        "tax": written(bill.tax, bill.currency),
        "total": written(bill.total, bill.currency),
        "choices": digest(str(bill.choices)),
    }


def changes(shown: str, bill: Bill) -> list[str]:
    """A sentence for each difference."""
    try:
        old, new = signing.loads(shown, salt=SALT), _facts(bill)
    except signing.BadSignature:
        return []
    found = [
        text
        for item in old["lines"] | new["lines"]
        for text in _line_changes(old["lines"].get(item), new["lines"].get(item))
    ]
    sums = {
        "shipping": _("Shipping has changed from %(old)s to %(new)s."),
        "tax": _("The tax has changed from %(old)s to %(new)s."),
        "total": _("The total has changed from %(old)s to %(new)s."),
    }
    for name, text in sums.items():
        if old[name] != new[name]:
            found.append(text % {"old": old[name], "new": new[name]})
    if old["choices"] != new["choices"]:
        found.append(_("What you filled in has changed on another page."))
    return found


def _line_changes(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[str]:
    if new is None:
        return [_("“%(title)s” is no longer in your cart.") % old]
    if old is None:
        return [_("“%(title)s” has been added to your cart.") % new]
    texts = {
        "price": _("The price of “%(title)s” has changed from %(old)s to %(new)s."),
        "quantity": _("The number of “%(title)s” has changed from %(old)s to %(new)s."),
    }
    return [
        text % {"title": new["title"], "old": old[name], "new": new[name]}
        for name, text in texts.items()
        if old[name] != new[name]
    ]


def titles(shown: str) -> list[str]:
    try:
        return [line["title"] for line in signing.loads(shown, salt=SALT)["lines"].values()]
    except signing.BadSignature:
        return []
