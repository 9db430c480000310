"""Asking to be told that an edition is back. `messenger.notices` does the telling."""

from django.http import Http404
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict
from shop.catalogue.models import Edition

MAX_ALERTS = 500


@atomic_write
def add_alert(member: Member, edition: Edition) -> None:
    if not edition.book.is_listed:
        raise Http404
    if edition.is_ebook or edition.stock:
        raise Conflict(_("“%s” is not sold out.") % edition)
    lock_members(member)
    if member.stock_alerts.exclude(edition=edition).count() >= MAX_ALERTS:
        raise Conflict(_("You can wait for at most %d books.") % MAX_ALERTS)
    member.stock_alerts.get_or_create(edition=edition)


def remove_alert(member: Member, edition: Edition) -> None:
    member.stock_alerts.filter(edition=edition).delete()
