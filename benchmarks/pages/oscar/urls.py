"""All that is added to Oscar as it ships, and the views that a tuned Oscar would have instead."""

from typing import Any

from django.apps import apps
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import include, path, re_path
from oscar.apps.catalogue import models, views  # type: ignore[import-not-found]

from benchmarks.pages.workload import BOOKS_PER_PAGE

Category, Product, ProductCategory = models.Category, models.Product, models.ProductCategory
# No book has been bought or viewed yet, so Bookhall's "popularity" is the order of ids too.
ORDERS = {
    "popularity": "id",
    "newest": "-date_created",
    "price": "stockrecords__price",
    "-price": "-stockrecords__price",
}


def category_page(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """Straight from the database. Oscar's own goes through a search engine."""
    category = get_object_or_404(Category, pk=pk, is_public=True)
    listed = Product.objects.browsable().base_queryset().filter(categories=category)
    paginator = Paginator(listed.order_by(ORDERS[request.GET["sort"]]), BOOKS_PER_PAGE)
    page = paginator.get_page(request.GET["page"])
    context = {"category": category, "products": page, "page_obj": page, "paginator": paginator}
    return render(request, "category.html", context)


class NoThumbnails:
    """No book has a cover, so each shows one static picture."""

    def generate_thumbnail(self, source: object, **options: Any) -> dict[str, str]:
        return {"url": "/static/oscar/img/image_not_found.jpg"}


TUNED_ORDERS = {
    "popularity": "product_id",
    "newest": "-product__date_created",
    "price": "product__stockrecords__price",
    "-price": "-product__stockrecords__price",
}


def tuned_category_page(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """It sorts ids alone, then fetches one page of products."""
    category = get_object_or_404(Category, pk=pk, is_public=True)
    listed = ProductCategory.objects.filter(category=category, product__is_public=True)
    in_order = listed.order_by(TUNED_ORDERS[request.GET["sort"]]).values_list(
        "product_id", flat=True
    )
    page = Paginator(in_order, BOOKS_PER_PAGE).get_page(request.GET["page"])
    ids = list(page)
    products = Product.objects.base_queryset().order_by().in_bulk(ids)
    context = {
        "category": category,
        "products": [products[pk] for pk in ids],
        "page_obj": page,
        "paginator": page.paginator,
    }
    return render(request, "tuned_category.html", context)


# Naming the template saves a search on disk for one of the product's own.
tuned_product_page = views.ProductDetailView.as_view(
    enforce_paths=False,
    template_name="oscar/catalogue/detail.html",
    queryset=Product.objects.select_related("product_class").prefetch_related(
        "stockrecords", "images"
    ),
)


oscar: Any = apps.get_app_config("oscar")
urlpatterns = [
    path("catalogue/category/books/<slug:slug>_<int:pk>/", category_page),
    path("tuned/category/<slug:slug>_<int:pk>/", tuned_category_page),
    re_path(r"^tuned/(?P<product_slug>[\w-]*)_(?P<pk>\d+)/$", tuned_product_page),
    path("", include(oscar.urls[0])),
]
