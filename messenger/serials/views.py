from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from accounts.requests import MemberRequest
from accounts.sessions import public_page
from core.pages import redirect_back
from messenger.serials import listing, mail, subscribing
from messenger.serials.models import Subject, Subscription

PER_PAGE = 50


@login_required
@never_cache
@require_safe
def subscription_list(request: MemberRequest) -> HttpResponse:
    member = request.user
    page = Paginator(listing.for_page(member), PER_PAGE).get_page(request.GET.get("page"))
    wants_mail = any(subscription.by_email for subscription in page)
    context = {
        "page": page,
        "lacks_address": wants_mail and not mail.confirmed_addresses([member.pk]),
    }
    return render(request, "serials/subscriptions.html", context)


@login_required
def change_for_book(request: MemberRequest, sku: str) -> HttpResponse:
    return _change(request, subscribing.book_for(request.user, sku))


@login_required
def change_for_author(request: MemberRequest, pk: int) -> HttpResponse:
    return _change(request, subscribing.author_for(request.user, pk))


def _change(request: MemberRequest, subject: Subject) -> HttpResponse:
    if request.method != "POST":  # Back from signing in, after a session ran out.
        return redirect(subject)
    if "leave" in request.POST:
        subscribing.unsubscribe(request.user, subject)
        outcome = _("You are no longer subscribed to %(name)s.")
    elif subscribing.subscribe(request.user, subject, by_email="email" in request.POST).by_email:
        outcome = _("You are subscribed to %(name)s, by inbox and email.")
    else:
        outcome = _("You are subscribed to %(name)s, by inbox only.")
    if request.headers.get("HX-Request"):
        context = {"subject": subject, "next": request.POST.get("next", "")}
        return render(request, "serials/_subscribe.html", context)
    messages.success(request, outcome % {"name": subject})
    return redirect_back(request, reverse("messenger:subscriptions"))


@csrf_exempt  # A mail program posts here with no cookie (RFC 8058). The signature is the proof.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@public_page
def stop_mail(request: HttpRequest, token: str) -> HttpResponse:
    """GET only asks, since mail scanners open every link. RFC 8058 forbids a redirect."""
    member, book = mail.named_in(token)
    if request.method == "POST":
        subscribing.stop_mail(member, about=None if "all" in request.POST else book)
    mailed = Subscription.objects.filter(member=member, by_email=True)
    context = {
        "member": member,
        "book": book,
        "mails_book": book and mailed.covering(book).exists(),
        "mails_any": mailed.exists(),
    }
    return render(request, "serials/stop_mail.html", context)
