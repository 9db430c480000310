"""The pages that the owner writes."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from accounts.sessions import public_page
from core.markup import from_markdown
from shop.storefront.models import Page, PolicyPage, WrittenPage


@public_page
def policy_page(request: HttpRequest, slug: str) -> HttpResponse:
    return _render(request, get_object_or_404(PolicyPage, slug=slug))


@public_page
def page(request: HttpRequest, slug: str) -> HttpResponse:
    found = get_object_or_404(Page, slug=slug)
    if found.placement == Page.Placement.DRAFT and not request.user.has_perm("shop.view_page"):
        raise Http404
    return redirect(found.link) if found.link else _render(request, found)


def _render(request: HttpRequest, page: WrittenPage) -> HttpResponse:
    context = {"written": page, "body": from_markdown(page.body)}
    if request.user.has_perm(f"shop.change_{page._meta.model_name}"):
        context["edit_url"] = reverse(f"admin:shop_{page._meta.model_name}_change", args=[page.pk])
    return render(request, "shop/storefront/page.html", context)
