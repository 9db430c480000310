"""Steps that the checkout tests share."""

from importlib import import_module

from django.db.migrations.loader import MigrationLoader

from shop.cart.cart import Cart
from shop.catalogue.models import Book
from shop.checkout import services
from shop.checkout.bill import Choices
from shop.orders.models import Delivery, Payment

PICKUP = {"delivery": "pickup", "payment": "in-person"}
GUEST = {"name": "Gil Guest", "email": "gil@example.org", **PICKUP}
TO_BERLIN = {
    **GUEST,
    "delivery": "shipping",
    "payment": "bank-transfer",
    "country": "DE",
    "street": "Unter den Linden 8",
    "city": "Berlin",
    "postcode": "10117",
}


def place(member, key="k"):
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON)
    return services.place_order(Cart.of_member(member), choices, key=key, member=member)


def stock(book):
    return Book.objects.get(pk=book.pk).stock


def review(client, choices):
    return client.post("/checkout/", choices, follow=True)


def agree(client, shown):
    form = {"key": shown.context["key"], "quote": shown.context["bill"].quote}
    form["shown"] = shown.context["shown"]
    return client.post("/checkout/review/", form, follow=True)


def upgrade(step):
    """Runs a step of the migration that brought holds, on the models as they then were."""
    name = "0007_start_holds"
    apps = MigrationLoader(None).project_state(("shop", name)).apps
    getattr(import_module(f"shop.migrations.{name}"), step)(apps, None)


def notices(page):
    return " ".join(map(str, page.context["messages"]))
