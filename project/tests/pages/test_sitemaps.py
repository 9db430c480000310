import re

from protego import Protego

from project.pages import sitemaps
from shop.catalogue.models import Book


def test_the_sitemap_leads_to_every_public_page_once(make_book, client, monkeypatch):
    monkeypatch.setattr(sitemaps.Section, "limit", 2)
    for sku in ("a&b", "진", "c"):
        make_book(sku, tags="sea", series="Oz", publisher="Penguin")
    make_book("unlisted", is_listed=False)

    def listed_in(address):
        return re.findall("<loc>(.*?)</loc>", client.get(address).text.replace("&amp;", "&"))

    robots = Protego.parse(client.get("/robots.txt").text)
    pages = [page for part in listed_in(*robots.sitemaps) for page in listed_in(part)]
    assert len(set(pages)) == len(pages) == 4 + Book.objects.listed().count() + 4
    for address in pages:
        assert (client.get(address).status_code, robots.can_fetch(address, "bot")) == (200, True)
    assert not robots.can_fetch("http://testserver/books/?page=2&tags=a,b", "bot")
