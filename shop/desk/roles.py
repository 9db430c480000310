"""Who may do what at the desk, and the shop assistant's role."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.db.models.signals import post_migrate
from django.http import HttpRequest

from accounts.models import Member
from core.transactions import atomic_write
from shop.orders.models import Order

SEE_ORDERS = "shop.view_order"
HANDLE_ORDERS = "shop.change_order"
REFUND = "shop.add_refund"
SETTLE_REFUNDS = "shop.change_refund"
SEE_SALES = "shop.view_sales"

ASSISTANTS = "Shop assistant"
ASSISTANTS_MAY = [SEE_ORDERS, HANDLE_ORDERS, REFUND, SETTLE_REFUNDS]


def require(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def _codename(permission: str) -> str:
    return permission.removeprefix("shop.")


@atomic_write
def assistants() -> Group:
    """Made if it is missing. What the owner has since allowed or forbidden it stays so."""
    group, is_new = Group.objects.get_or_create(name=ASSISTANTS)
    if is_new:
        of_shop = Permission.objects.filter(content_type__app_label="shop")
        group.permissions.set(of_shop.filter(codename__in=map(_codename, ASSISTANTS_MAY)))
    return group


@atomic_write
def appoint_assistant(member: Member) -> None:
    member.groups.add(assistants())
    member.is_staff = True
    member.save(update_fields=["is_staff"])


@atomic_write
def dismiss_assistant(member: Member) -> None:
    """Whoever has other work in the admin stays on the staff."""
    member.groups.remove(assistants())
    if not (member.is_superuser or member.groups.exists() or member.user_permissions.exists()):
        member.is_staff = False
        member.save(update_fields=["is_staff"])


def _set_up(app_config: AppConfig, **options: Any) -> None:
    if app_config.label != "shop":
        return
    create_permissions(app_config, **options)  # Django's own receiver may come after this one.
    applied = options.get("apps")
    if applied and not all(label in applied.app_configs for label in ("auth", "shop")):
        return  # Only some of the migrations have run.
    Permission.objects.get_or_create(
        content_type=ContentType.objects.get_for_model(Order),
        codename=_codename(SEE_SALES),
        defaults={"name": "Can see takings and export sales"},
    )
    assistants()


post_migrate.connect(_set_up)
