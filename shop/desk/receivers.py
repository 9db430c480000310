"""Guards the shop's prices against a change of currency, and creates the assistants' role."""

from typing import Any

from django.db.models.signals import post_migrate
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.errors import Conflict
from shop.desk import currency, roles
from shop.storefront.signals import currency_changing

post_migrate.connect(roles.ASSISTANT.set_up)


@receiver(currency_changing)
def require_exchange_rate(**signal: Any) -> None:
    if currency.has_prices():
        raise Conflict(_("The shop has prices, so its currency is changed with an exchange rate."))
