import re

from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.core.management.sql import emit_post_migrate_signal
from django.test import Client
from django.urls import URLResolver

from accounts.models import Mail
from shop.desk import roles
from shop.orders import refunds
from shop.tests.desk.helpers import fresh, select, texts, url

MEMBERS = "/admin/accounts/member/"
# Their own account, the menus, and redirects to public pages.
DESK = re.compile("/shop/order/|/admin/counter/")
OPEN_TO_ALL_STAFF = re.compile(r"/admin/(|login/|logout/|password_change/.*|jsi18n/|r/.*)")


def addresses(patterns, prefix="/admin/"):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).strip("^$")
        if isinstance(pattern, URLResolver):
            yield from addresses(pattern.url_patterns, route)
        elif "(?P" not in route:
            yield route


def test_an_assistant_reaches_orders_the_counter_and_nothing_else(desk, paid, kim, assistant):
    routes = [route for route in addresses(admin.site.get_urls()) if not DESK.search(route)]
    assert len(routes) > 80
    for route in [*routes, "/admin/shop/order/sales/", "/admin/accounts/", "/analytics/"]:
        row = assistant if "member" in route else kim
        page = re.sub(r"<[^>]+>", str(row.pk), route)
        if not OPEN_TO_ALL_STAFF.fullmatch(page):
            for response in (desk.get(page, follow=True), desk.post(page, follow=True)):
                is_sent_home = response.request["PATH_INFO"] == "/admin/"  # There is no such row.
                assert response.status_code in (403, 404, 405) or is_sent_home, page


def test_an_assistant_sees_no_link_that_they_cannot_follow(desk, paid, make_book, make_order, ann):
    of_member = make_order({make_book("low", stock=1): 1}, member=ann)
    Mail.objects.update(error="Refused")
    refunds.issue_refund(paid, key="k", amount=paid.total / 2)
    for page in ("/admin/", "/admin/shop/", "/admin/shop/order/", url(paid), url(of_member)):
        response = desk.get(page)
        assert not select(response, "#takings, #low-stock, #mail, #checklist")
        for link in select(response, "a[href^='/']"):
            target = link.attributes["href"]
            if "/invoices/" in target:
                assert desk.get(target).status_code == 200
                continue
            assert re.fullmatch(
                r"/|/messages/order/\d+/|/admin/(|password_change/|counter/|shop/|shop/order/(?!sales).*)",
                target,
            ), page


def test_each_step_checks_its_permission(make_member, paid):
    owed = refunds.issue_refund(paid, key="k", amount=paid.total / 2)
    member, client = make_member("viewer", is_staff=True), Client()
    client.force_login(member)
    steps = ["note", "paid", "ready", "collected", "ship", "tracking"]
    with_money = ["cancel", "refund", f"refund/{owed.pk}"]

    def refused_with(codename):
        member.user_permissions.add(Permission.objects.get(codename=codename))
        answers = {step: client.post(url(paid, step)) for step in steps + with_money}
        return [step for step, response in answers.items() if response.status_code == 403]

    for page in (url(paid), "/admin/shop/order/", "/admin/shop/order/slips/"):
        assert client.get(page).status_code == 403
    assert refused_with("view_order") == steps + with_money
    assert texts(client.get(url(paid)), "#content .act") == ["Packing slip"]
    assert refused_with("change_order") == with_money


def test_migrating_makes_the_role_and_leaves_the_owners_changes(db):
    emit_post_migrate_signal(0, False, "default")
    group = Group.objects.get(name=roles.ASSISTANTS)
    assert group.permissions.count() == len(roles.ASSISTANTS_MAY)
    assert Permission.objects.filter(codename="view_sales").exists()
    group.permissions.remove(Permission.objects.get(codename="add_refund"))
    emit_post_migrate_signal(0, False, "default")
    assert not group.permissions.filter(codename="add_refund").exists()


def test_the_owner_appoints_and_dismisses_an_assistant(staff_client, client, ann):
    client.force_login(ann)
    staff_client.post(MEMBERS, {"action": "appoint_assistants", "_selected_action": ann.pk})
    assert client.get("/admin/shop/order/").status_code == 200
    staff_client.post(MEMBERS, {"action": "dismiss_assistants", "_selected_action": ann.pk})
    assert client.get("/admin/shop/order/").status_code == 302
    assert not fresh(ann).groups.exists()


def test_choosing_the_group_on_a_members_page_is_enough(staff_client, ann):
    form = {"username": "ann", "is_active": "on", "groups": roles.ASSISTANT.group().pk}
    staff_client.post(f"{MEMBERS}{ann.pk}/change/", form)
    assert fresh(ann).is_staff
