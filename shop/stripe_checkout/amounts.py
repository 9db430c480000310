"""Amounts as Stripe counts them (https://docs.stripe.com/currencies), which is not as ISO does."""

from decimal import Decimal

# ISK and UGX have no fractions either, but Stripe still wants them in hundredths. HUF and TWD
# are whole only in payouts.
WHOLE = {
    *("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"),
    *("PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"),
}
# Their last digit must be 0, as it is: the shop keeps two places.
THOUSANDTHS = {"BHD", "JOD", "KWD", "OMR", "TND"}


def _places(currency: str) -> int:
    return 0 if currency.upper() in WHOLE else 3 if currency.upper() in THOUSANDTHS else 2


def to_minor(amount: Decimal, currency: str) -> int:
    minor = amount.scaleb(_places(currency))
    if minor != int(minor):
        raise ValueError(f"Stripe cannot express {amount} {currency}.")
    return int(minor)


def from_minor(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-_places(currency))
