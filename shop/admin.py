"""Django looks here; each sub-package registers its own pages."""

import shop.catalogue.admin
import shop.catalogue.edition_admin
import shop.chapters.admin
import shop.checkout.admin
import shop.desk.admin
import shop.epub.admin
import shop.imports.admin
import shop.merges.admin
import shop.search.admin
import shop.storefront.admin  # noqa: F401
