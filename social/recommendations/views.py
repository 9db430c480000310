"""The page of books for you, and its dismiss button."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.auth import MemberRequest
from core.http import redirect_back
from shop.catalogue.queries import listed_book
from social.recommendations import services
from social.recommendations.books import books_for

SHOWN = 24


@login_required
def for_you(request: MemberRequest) -> HttpResponse:
    context = {"for_you": books_for(request.user, SHOWN)}
    return render(request, "social/recommendations/for_you.html", context)


@login_required
def dismiss_book(request: MemberRequest, sku: str) -> HttpResponse:
    if request.method != "POST":  # Sent here by the sign-in page.
        return redirect("social:for_you")
    book = listed_book(sku)
    services.dismiss_book(request.user, book)
    messages.success(request, _("We will not suggest %(title)s again.") % {"title": book})
    return redirect_back(request, reverse("social:for_you"))
