import shop.desk.models
import shop.imports.models
import shop.payments.models
import shop.reader.models
import shop.search.models  # noqa: F401
from shop.cart.models import SavedLine
from shop.catalogue.models import Author, Book, Credit, Publisher, Series, Tag
from shop.chapters.models import Chapter, Edition, Illustration
from shop.checkout.models import ShippingRate, TaxRate
from shop.orders.models import Order, OrderEvent, OrderLine, Refund
from shop.storefront.models import PolicyPage, Storefront

__all__ = [
    "Author",
    "Book",
    "Chapter",
    "Credit",
    "Edition",
    "Illustration",
    "Order",
    "OrderEvent",
    "OrderLine",
    "PolicyPage",
    "Publisher",
    "Refund",
    "SavedLine",
    "Series",
    "ShippingRate",
    "Storefront",
    "Tag",
    "TaxRate",
]
