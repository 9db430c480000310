from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.auth import MemberRequest, signed_in
from accounts.models import Member
from accounts.sessions import public_page
from core.http import redirect_back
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


def change_for_book(request: HttpRequest, sku: str) -> HttpResponse:
    if member := signed_in(request):
        return _change(request, member, subscribing.book_for(member, sku))
    return _to_sign_in(request)


def change_for_author(request: HttpRequest, pk: int) -> HttpResponse:
    if member := signed_in(request):
        return _change(request, member, subscribing.author_for(member, pk))
    return _to_sign_in(request)


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    """As `login_required`, whose redirect htmx would follow, and put the page inside the box."""
    plain = redirect_to_login(request.path)
    return HttpResponseClientRedirect(plain.url) if "HX-Request" in request.headers else plain


def _change(request: HttpRequest, member: Member, subject: Subject) -> HttpResponse:
    if request.method != "POST":  # Back from signing in, after a session ran out.
        return redirect(subject)
    if "leave" in request.POST:
        subscribing.unsubscribe(member, subject)
        outcome = _("You are no longer subscribed to %(name)s.")
    elif subscribing.subscribe(member, subject, by_email="email" in request.POST).by_email:
        outcome = _("You are subscribed to %(name)s, by inbox and email.")
    else:
        outcome = _("You are subscribed to %(name)s, by inbox only.")
    if "HX-Request" in request.headers:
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
