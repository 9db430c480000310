"""The policy page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.sessions import public_page
from core.markup import from_markdown
from shop.storefront.models import PolicyPage


@public_page
def policy_page(request: HttpRequest, slug: str) -> HttpResponse:
    policy = get_object_or_404(PolicyPage, slug=slug)
    context = {"policy": policy, "body": from_markdown(policy.body)}
    return render(request, "shop/storefront/policy.html", context)
