"""The admin's first screen and its menu."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts import roles
from accounts.auth import signed_in
from accounts.moderation.queries import reports_for, waiting_reports
from messenger.conversations import orders
from project import spam
from project.backups.admin import backup_cards
from project.demo.admin import may_remove_demo
from shop.desk.dashboard import dashboard_context, menu_sections
from social.lists.services import FEATURE


def cards(request: HttpRequest) -> dict[str, Any]:
    """The first screen's context: each card that this person may see."""
    parts = (
        dashboard_context(request) | backup_cards(request) | {"has_demo": may_remove_demo(request)}
    )
    if (member := signed_in(request)) and member.has_perm(roles.MODERATE):
        parts["open_reports"] = waiting_reports(reports_for(member)).count()
    if request.user.has_perms(spam.PERMISSIONS):
        parts["surge"] = spam.surge()
    if member:
        parts["questions"] = orders.unanswered_questions(member)
    return parts


def menu(request: HttpRequest, apps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Regroups `AdminSite.get_app_list` by task rather than by app, with daily work first."""
    pages = {app["app_label"]: app["models"] for app in apps}

    def take(*labels: str) -> list[dict[str, Any]]:
        return [page for label in labels for page in pages.pop(label, [])]

    shop = menu_sections(request, take("shop"))
    own = take("project")
    if request.user.has_perm(FEATURE):
        own.append(
            {"name": _("Staff picks"), "object_name": "Lists", "admin_url": reverse("social:lists")}
        )
    for section in shop:
        own[1:1] = [page for page in section["models"] if page["object_name"] == "Page"]
        section["models"] = [page for page in section["models"] if page not in own]
        if section["app_label"] == "shop-settings":
            section["models"] += take("core")
    analytics = take("analytics")
    if request.user.has_perm("analytics.view_dailyviews"):
        url = reverse("analytics:overview")
        analytics.insert(0, {"name": _("Traffic"), "object_name": "Traffic", "admin_url": url})
    members = sorted(take("accounts", "auth"), key=lambda page: page["object_name"] != "Member")
    reports = [page for page in members if page["object_name"] == "Report"]
    others = [
        ("project", _("Shop window"), own),
        ("analytics", _("Analytics"), analytics),
        ("accounts", _("Members"), [page for page in members if page not in reports]),
        ("community", _("Community"), reports + take("messenger", "social")),
    ]
    return [
        *(section for section in shop if section["models"]),
        *(
            {"app_label": label, "name": name, "app_url": _url_of(listed[0]), "models": listed}
            for label, name, listed in others
            if listed
        ),
        *(app for app in apps if app["app_label"] in pages),
    ]


def _url_of(page: dict[str, Any]) -> str:
    return str(page["admin_url"] or page["add_url"])
