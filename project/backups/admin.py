"""What the admin's first screen says of backups, and of a site that was restored from one."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.models import Mail
from core import hold
from project.backups import backup
from shop.orders.queries import owed_refunds

PERMISSION = "shop.change_storefront"


def backup_cards(request: HttpRequest) -> dict[str, Any]:
    if not request.user.has_perm(PERMISSION):
        return {}
    at = backup.last_backup_at()
    cards: dict[str, Any] = {"backup": {"at": at, "is_overdue": at and backup.is_overdue(at)}}
    if hold.is_on():
        mails = Mail.waiting()
        cards["hold"] = {"mails": mails.count(), "refunds": owed_refunds().count()}
    return cards


@require_POST
@permission_required(PERMISSION, raise_exception=True)
def release(request: HttpRequest) -> HttpResponse:
    hold.release()
    Mail.send_soon()
    messages.success(request, _("Mail and refunds are released."))
    return redirect("admin:index")
