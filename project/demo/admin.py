"""The first screen's offer to remove the demo."""

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.errors import Conflict
from project.demo.services import remove_demo
from project.models import Demo

REMOVE = "project.delete_demo"


def may_remove_demo(request: HttpRequest) -> bool:
    return request.user.has_perm(REMOVE) and Demo.objects.filter(removed_at=None).exists()


@require_POST
@permission_required(REMOVE, raise_exception=True)
def remove(request: HttpRequest) -> HttpResponse:
    try:
        kept = remove_demo().kept_skus
    except Conflict as refusal:
        messages.warning(request, str(refusal))
    else:
        messages.success(request, _("The demo is gone. Next, add your books."))
        if kept:
            said = _("Kept, as they were edited, imported or sold as e-books: %s")
            messages.warning(request, said % ", ".join(kept))
    return redirect("admin:index")
