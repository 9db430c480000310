"""Django looks here; each sub-package registers its own pages."""

import shop.catalogue.admin
import shop.catalogue.edition_admin
import shop.chapters.admin
import shop.desk.admin
import shop.desk.discounts
import shop.epub.admin
import shop.imports.admin
import shop.merges.admin
import shop.search.admin
import shop.shipping.admin
import shop.storefront.admin
import shop.tax.admin  # noqa: F401
