"""A member's list of subscriptions, the subscribe button, and the unsubscribe link's page."""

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
from messenger.subscriptions import mail, queries, services
from messenger.subscriptions.models import Subject, Subscription

PER_PAGE = 50


@login_required
@never_cache
@require_safe
def subscription_list(request: MemberRequest) -> HttpResponse:
    member = request.user
    rows = queries.subscriptions_with_status(member)
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    wants_mail = any(subscription.by_email for subscription in page)
    context = {
        "page": page,
        "lacks_address": wants_mail and not mail.addresses_of([member.pk]),
    }
    return render(request, "messenger/subscriptions/list.html", context)


def change_for_book(request: HttpRequest, sku: str) -> HttpResponse:
    if member := signed_in(request):
        return _change(request, member, queries.book_for(member, sku))
    return _redirect_to_login(request)


def change_for_author(request: HttpRequest, pk: int) -> HttpResponse:
    if member := signed_in(request):
        return _change(request, member, queries.author_for(member, pk))
    return _redirect_to_login(request)


def _redirect_to_login(request: HttpRequest) -> HttpResponse:
    """With `login_required`, htmx would follow the redirect and put that page inside the box."""
    plain = redirect_to_login(request.path)
    return HttpResponseClientRedirect(plain.url) if "HX-Request" in request.headers else plain


def _change(request: HttpRequest, member: Member, subject: Subject) -> HttpResponse:
    if request.method != "POST":  # The sign-in page sends a GET afterwards.
        return redirect(subject)
    if "leave" in request.POST:
        services.unsubscribe(member, subject)
        outcome = _("You are no longer subscribed to %(name)s.")
    elif services.subscribe(member, subject, by_email="email" in request.POST).by_email:
        outcome = _("You are subscribed to %(name)s, by inbox and email.")
    else:
        outcome = _("You are subscribed to %(name)s, by inbox only.")
    if "HX-Request" in request.headers:
        context = {"subject": subject, "next": request.POST.get("next", "")}
        return render(request, "messenger/subscriptions/_subscribe.html", context)
    messages.success(request, outcome % {"name": subject})
    return redirect_back(request, reverse("messenger:subscriptions"))


@csrf_exempt  # A mail program posts here with no cookie (RFC 8058). The token is signed.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@public_page
def stop_mail(request: HttpRequest, token: str) -> HttpResponse:
    """GET only asks, since mail scanners open every link. RFC 8058 forbids a redirect."""
    member, book = mail.read_unsubscribe_token(token)
    if request.method == "POST":
        services.stop_chapter_mail(member, about=None if "all" in request.POST else book)
    mailed = Subscription.objects.filter(member=member, by_email=True)
    context = {
        "member": member,
        "book": book,
        "mails_book": book and mailed.covering(book).exists(),
        "mails_any": mailed.exists(),
    }
    return render(request, "messenger/subscriptions/stop_mail.html", context)
