"""What the header of every page shows. Each figure is fetched only if a template asks."""

from functools import partial

from django.http import HttpRequest
from redis import RedisError

from accounts.auth import signed_in
from messenger.conversations.unread import unread_count
from shop.cart.queries import existing_cart
from shop.discounts.queries import current_offers
from shop.storefront.queries import page_links, policy_links, shop_details


def header(request: HttpRequest) -> dict[str, object]:
    return {
        "shop": shop_details,
        "shop_name": lambda: shop_details().name,
        "policies": policy_links,
        "page_links": page_links,
        "running_offers": current_offers,
        "cart_size": partial(_cart_size, request),
        "unread_count": partial(_unread_count, request),
    }


def _cart_size(request: HttpRequest) -> int:
    try:
        cart = existing_cart(request)
        return sum(cart.quantities().values()) if cart else 0
    except RedisError:
        return 0


def _unread_count(request: HttpRequest) -> int:
    if (member := signed_in(request)) is None:
        return 0
    # A write may have changed it since, and the messenger's pages mark what they show as read.
    page = request.resolver_match
    is_unchanged = request.method == "GET" and page and page.app_name != "messenger"
    if is_unchanged and not member.is_staff and hasattr(member, "unread_on_arrival"):
        return int(member.unread_on_arrival)
    return unread_count(member)
