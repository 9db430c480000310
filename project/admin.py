"""The parts of the member and book admins that need several apps."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _

from accounts.admin import MemberAdmin
from accounts.models import Member
from core.admin import admin_page, require_permissions
from project import spam
from project.front_page import admin as front_page  # noqa: F401
from project.privacy.services import delete_members
from project.setup import admin as setup  # noqa: F401
from shop.catalogue.models import Book
from shop.desk import roles
from shop.epub.admin import BookAdminWithEpub
from shop.merges.queries import MAX_BOOKS
from shop.orders.models import Order
from social.shelves.models import Entry, Review

admin.site.unregister([Member, Book])

# Of each kind, on the page that clears up spam.
LISTED = 2000


class IdsField(forms.TypedMultipleChoiceField):
    """Any ids will do, since they only narrow what the view has chosen."""

    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def valid_value(self, value: str) -> bool:
        return True


class ClearUpForm(forms.Form):
    last_member = forms.IntegerField()
    last_order = forms.IntegerField()
    keep_member = IdsField()
    keep_order = IdsField()


@admin.register(Member)
class SiteMemberAdmin(MemberAdmin):
    """Appoints shop assistants, and deletes through the function that knows every app."""

    actions = [*MemberAdmin.actions, "appoint_assistants", "dismiss_assistants", "remove_spam"]
    staff_roles = [*MemberAdmin.staff_roles, roles.ASSISTANT]

    @admin.action(description=_("Make shop assistants"), permissions=["change"])
    def appoint_assistants(self, request: HttpRequest, chosen: QuerySet[Member]) -> None:
        for member in chosen:
            roles.appoint_assistant(member)
            self.log_change(request, member, "Made a shop assistant.")
        self.message_user(request, _("They can now handle orders in the admin."))

    @admin.action(description=_("Stop being shop assistants"), permissions=["change"])
    def dismiss_assistants(self, request: HttpRequest, chosen: QuerySet[Member]) -> None:
        for member in chosen.filter(groups__name=roles.ASSISTANTS):
            roles.dismiss_assistant(member)
            self.log_change(request, member, "No longer a shop assistant.")
        self.message_user(request, _("They are no longer shop assistants."))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.surge_view)
        return [path("surge/", view, name="surge"), *super().get_urls()]

    def surge_view(self, request: HttpRequest) -> HttpResponse:
        require_permissions(request, *spam.PERMISSIONS)
        # What was shown goes, even if it has since fallen short of a surge.
        found = spam.recent() if request.method == "POST" else spam.surge()
        return self._clear_up(request, *found) or redirect("admin:index")

    def has_clear_up_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(spam.PERMISSIONS)

    @admin.action(description=_("Remove as spam, with all they posted"), permissions=["clear_up"])
    def remove_spam(self, request: HttpRequest, chosen: QuerySet[Member]) -> HttpResponse | None:
        return self._clear_up(request, chosen, Order.objects.none())

    def _clear_up(
        self, request: HttpRequest, members: QuerySet[Member], orders: QuerySet[Order]
    ) -> HttpResponse | None:
        """Asks first. Whoever arrives while the question is open is left alone."""
        form = ClearUpForm(request.POST)
        if form.is_valid():
            answer = form.cleaned_data
            members = members.filter(pk__lte=answer["last_member"])
            orders = orders.filter(pk__lte=answer["last_order"]).exclude(
                pk__in=answer["keep_order"]
            )
            # An order cannot be kept without its buyer, nor a member without their orders.
            buyers = Order.objects.filter(pk__in=answer["keep_order"], member__isnull=False)
            members = members.exclude(pk__in=answer["keep_member"]).exclude(orders__in=buyers)
            orders = orders.exclude(member__in=answer["keep_member"])
            counts = spam.clear_up(members, orders, by=cast(Member, request.user))
            self.message_user(request, _("Accounts removed: %d. Orders cancelled: %d.") % counts)
            return None
        # Oldest first, since those who came before a flood are the likeliest to be honest.
        members, orders = spam.removable(members).order_by("pk"), orders.order_by("pk")
        counts = members.count(), orders.count()
        selection = "action", "select_across", ACTION_CHECKBOX_NAME
        carried: list[tuple[str, object]] = [
            *((name, value) for name in selection for value in request.POST.getlist(name)),
            ("last_member", members.aggregate(last=Max("pk"))["last"] or 0),
            ("last_order", orders.aggregate(last=Max("pk"))["last"] or 0),
        ]
        return admin_page(
            request,
            "admin/clear_up.html",
            title=_("Clear up spam"),
            carried=carried,
            members=spam.with_counts(members)[:LISTED],
            orders=orders[:LISTED],
            member_count=counts[0],
            order_count=counts[1],
            unlisted=sum(max(count - LISTED, 0) for count in counts),
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts alone: Django would name each private shelf and every book on it."""
        _rows, *counted = super().get_deleted_objects(objs, request)
        return [str(member) for member in objs], *counted

    def delete_model(self, request: HttpRequest, obj: Member) -> None:
        delete_members([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Member]) -> None:
        delete_members(list(queryset.values_list("pk", flat=True)))


@admin.register(Book)
class SiteBookAdmin(BookAdminWithEpub):
    actions = ["merge"]

    @admin.action(description=_("Merge selected books"), permissions=["change"])
    def merge(self, request: HttpRequest, chosen: QuerySet[Book]) -> HttpResponse:
        ids = sorted(chosen.values_list("pk", flat=True)[: MAX_BOOKS + 1])
        return redirect(f"{reverse('admin:shop_merge_books')}?books={','.join(map(str, ids))}")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Warns of what members would lose with the books."""
        titles, counts, *refused = super().get_deleted_objects(objs, request)
        lost = {
            _("places on members’ shelves"): Entry.objects.filter(book__in=objs).count(),
            _("members’ reviews"): Review.objects.filter(book__in=objs).count(),
        }
        return titles, counts | {name: count for name, count in lost.items() if count}, *refused
