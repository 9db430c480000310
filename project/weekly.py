"""Monday's mail to the owners: last week's figures, and the three things most worth doing."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.mail import has_mail_server, queue_mail
from analytics.reports import cells
from analytics.reports.selection import Selection
from analytics.reports.views import PAGES
from analytics.visits.models import Site
from core.http import absolute_url
from messenger.mail import confirmed_addresses
from project.demand.forecast import what_to_order
from shop.storefront.models import Storefront

THINGS = 3
# Those nearest to a sale come first.
ADVISING = ("funnel", "searches", "sources", "chapters", "entries", "hours")


def send_weekly_mail() -> None:
    shop = Storefront.load()
    owners = list(confirmed_addresses().filter(user__is_superuser=True, user__is_active=True))
    if not (shop.sends_weekly_mail and has_mail_server() and owners):
        return
    request, today = HttpRequest(), timezone.localdate()
    request.user = owners[0].user
    week = Selection(Site.own(), today - timedelta(7), today - timedelta(1))
    figures = PAGES["overview"].build(request, week).figures
    things = list(islice(_things_to_do(request, week), THINGS))
    if week.is_simulated or not (figures or things):
        return
    context = {
        "shop": shop,
        "week": week,
        "figures": [figure.texts() for figure in figures],
        "things": [(text, absolute_url(path)) for text, path in things],
        "overview": absolute_url(cells.report_url("overview", week)),
        "settings": absolute_url(reverse("admin:shop_storefront_changelist")),
    }
    subject = _("Last week at %s") % shop.name
    body = render_to_string("project/weekly_mail.txt", context)
    for owner in owners:
        queue_mail(
            to=owner.email,
            subject=subject,
            body=body,
            sender_name=shop.name,
            expires_in=timedelta(6),
        )


def _things_to_do(request: HttpRequest, week: Selection) -> Iterator[tuple[str, str]]:
    """The first of each kind, so that one report does not crowd out the others."""
    for demand in what_to_order()[:1]:
        words = {"copies": demand.copies, "book": demand.edition, "why": demand.reason}
        yield _("Order %(copies)d of “%(book)s”: %(why)s.") % words, reverse("demand")
    for name in ADVISING:
        for advice in PAGES[name].build(request, week).advice[:1]:
            yield advice, cells.report_url(name, week)
