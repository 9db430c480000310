"""Django looks for models here. Each feature declares its own."""

# ruff: noqa: F401
import shop.alerts.models
import shop.cart.models
import shop.catalogue.models
import shop.chapters.models
import shop.counter.models
import shop.desk.models
import shop.discounts.models
import shop.highlights.models
import shop.imports.models
import shop.merges.models
import shop.orders.models
import shop.payments.models
import shop.reader.models
import shop.search.models
import shop.shipping.models
import shop.storefront.models
import shop.tax.models
