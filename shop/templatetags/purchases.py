"""The e-books on an order's page. Orders may not import the reader, which sits above them."""

from collections.abc import Collection

from django import template

from shop.chapters.queries import Copy, copies_of

register = template.Library()


@register.simple_tag
def ebook_copies(book_ids: Collection[int]) -> list[Copy]:
    return list(copies_of(book_ids).values())
