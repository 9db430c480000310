from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from core.admin import admin_page, require_permissions
from core.http import showing_refusals
from core.tables.writer import table_response
from shop.desk import roles
from shop.desk.forms import SalesForm
from shop.desk.ledger import Days
from shop.desk.sales import LAYOUTS


@require_safe
def export(request: HttpRequest) -> HttpResponseBase:
    require_permissions(request, roles.SEE_SALES)
    today = timezone.localdate()
    form = SalesForm(request.GET or None, initial={"first": today.replace(day=1), "last": today})
    if form.is_valid():
        with showing_refusals(request):
            asked = form.cleaned_data
            days, layout = Days(asked["first"], asked["last"]), LAYOUTS[asked["by"]]
            stem = f"sales-by-{asked['by']}-{days.first}-to-{days.last}"
            return table_response(stem, asked["format"], layout.header, layout.rows(days))
    return admin_page(request, "desk/sales.html", title=_("Export sales"), form=form)
