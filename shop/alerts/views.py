"""The button on a book's page."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from core.http import showing_refusals
from shop.alerts import services
from shop.catalogue.queries import edition_or_404


@require_POST
@login_required
def set_alert(request: MemberRequest, sku: str) -> HttpResponse:
    edition = edition_or_404(sku)
    with showing_refusals(request):
        if "stop" in request.POST:
            services.remove_alert(request.user, edition)
        else:
            services.add_alert(request.user, edition)
            messages.success(request, _("We will tell you when “%s” is in stock.") % edition)
    return redirect("book", sku)
