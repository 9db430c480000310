"""What search engines are told: robots.txt, and a sitemap in parts."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sitemaps import Sitemap, views
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import cache_control

from core.cache.pages import cached_for_guests, watch
from core.cache.topics import CATALOGUE
from shop.catalogue.models import Author, Book, Publisher, Series, Tag
from shop.catalogue.queries import with_listed_books
from shop.chapters.models import Chapter
from shop.storefront.models import Page, PolicyPage
from shop.storefront.queries import site_url

# Private pages, and searches, whose combinations have no end.
NOT_FOR_ROBOTS = [
    *("/account/", "/accounts/", "/admin/", "/analytics/", "/api/", "/cart/", "/checkout/"),
    *("/library/", "/messages/", "/orders/", "/books/?*q=", "/books/?*tags=", "/books/?*sort="),
    *("/feed/", "/shelves/", "/books/*/shelve/", "/people/*/shelves/?*sort="),
]

for_an_hour = cache_control(public=True, max_age=3600)


class Section(Sitemap[Any]):
    limit = 2000

    def __init__(self, rows: Any) -> None:
        self.rows = rows
        self.protocol = urlsplit(settings.SITE_URL).scheme or None

    def items(self) -> Any:
        return self.rows

    def location(self, item: Any) -> str:
        return reverse(item) if isinstance(item, str) else str(item.get_absolute_url())

    def get_domain(self, site: Any = None) -> str:
        return urlsplit(settings.SITE_URL).netloc or super().get_domain(site)


def _free_chapters() -> QuerySet[Chapter]:
    chapters = Chapter.objects.published().free().filter(manuscript__book__is_listed=True)
    return (
        chapters.select_related("manuscript__book")
        .only("number", "manuscript__book__sku")
        .order_by("pk")
    )


def _sections() -> dict[str, Section]:
    return {
        "pages": Section(["home", "shop:browse", "shop:tags", "analytics:ranking"]),
        "policies": Section(PolicyPage.objects.only("slug")),
        "written": Section(
            Page.objects.filter(placement__in=["menu", "footer"], link="").only("slug", "link")
        ),
        "books": Section(Book.objects.listed().only("sku").order_by("pk")),
        "chapters": Section(_free_chapters()),
        "authors": Section(with_listed_books(Author).order_by("pk")),
        "series": Section(with_listed_books(Series).order_by("pk")),
        "publishers": Section(with_listed_books(Publisher).order_by("pk")),
        "tags": Section(with_listed_books(Tag).order_by("pk")),
    }


def _this_hour(_request: HttpRequest) -> int:
    """A scheduled chapter comes out without a write."""
    return timezone.now().hour


@cached_for_guests(CATALOGUE)
@for_an_hour
def sitemap_index(request: HttpRequest) -> HttpResponse:
    watch(request, _this_hour)
    filled = {name: section for name, section in _sections().items() if section.rows[:1]}
    return views.index(request, filled, sitemap_url_name="sitemap")


@cached_for_guests(CATALOGUE)
@for_an_hour
def sitemap(request: HttpRequest, section: str) -> HttpResponse:
    watch(request, _this_hour)
    return views.sitemap(request, _sections(), section)


@for_an_hour
def robots(request: HttpRequest) -> HttpResponse:
    lines = ["User-agent: *", *(f"Disallow: {path}" for path in NOT_FOR_ROBOTS)]
    lines += ["", f"Sitemap: {site_url(request, reverse('sitemap_index'))}", ""]
    return HttpResponse("\n".join(lines), content_type="text/plain; charset=utf-8")
