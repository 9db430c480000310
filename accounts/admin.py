"""The admin for members, groups, API tokens and outgoing mail."""

from http import HTTPStatus
from typing import Any

from allauth.account.admin import EmailAddress
from allauth.account.decorators import reauthentication_required
from allauth.core.exceptions import ReauthenticationRequired
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

import accounts.moderation.admin
import accounts.two_factor.admin  # noqa: F401
from accounts import roles, services, sessions
from accounts.mail import send_again
from accounts.models import ApiToken, Mail, Member
from core.admin import NoEditing, SavesChanges, require_permissions

# A member's own page in the admin is the one place to change their address.
admin.site.unregister(EmailAddress)
admin.site.unregister(Group)


@admin.register(Group)
class RoleAdmin(SavesChanges, GroupAdmin):
    pass


class MemberForm(UserChangeForm[Member]):
    def clean_email(self) -> str:
        email = str(self.cleaned_data["email"]).lower()
        if email and Member.objects.filter(email=email).exclude(pk=self.instance.pk).exists():
            raise ValidationError(_("A member already has this address."))
        return email


class AddressFilter(admin.SimpleListFilter):
    title = _("email address")
    parameter_name = "address"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("unconfirmed", _("Never confirmed"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Member]) -> QuerySet[Member]:
        confirmed = EmailAddress.objects.filter(verified=True).values("user")
        return queryset.exclude(pk__in=confirmed).exclude(email="") if self.value() else queryset


@admin.register(Member)
class MemberAdmin(SavesChanges, UserAdmin[Member]):
    form = MemberForm
    actions = ["confirm", "appoint_moderators", "dismiss_moderators"]
    staff_roles = [roles.MODERATOR]
    list_display = [
        "username",
        "name",
        "email",
        "is_confirmed",
        "is_staff",
        "is_active",
        "date_joined",
    ]
    list_filter = ("date_joined", "is_confirmed", AddressFilter, *UserAdmin.list_filter)
    search_fields = ["username", "name", "email"]
    readonly_fields = ("is_confirmed", "last_login", "date_joined")
    fieldsets = [
        (None, {"fields": ["username", "password", "name", "email", "bio"]}),
        (
            _("Permissions"),
            {"fields": ["is_active", "is_staff", "is_superuser", "groups", "user_permissions"]},
        ),
        (_("History"), {"fields": readonly_fields}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Member | None = None) -> list[str]:
        # Nobody locks themselves out.
        own = ["is_active", "is_staff", "is_superuser"] if obj == request.user else []
        return [*self.readonly_fields, *own]

    # These two pages can take an account over, so an open session is not enough for them.
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_view_or_change_permission(request) and not self.has_add_permission(request):
            raise PermissionDenied
        view = reauthentication_required(super().changeform_view)
        try:
            response: HttpResponse = view(request, *args, **kwargs)
        except ReauthenticationRequired:
            if request.method == "POST":  # allauth drops a posted form whose URL has a query.
                request.META["QUERY_STRING"] = ""
            raise
        return response

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        require_permissions(request, "accounts.change_member")
        view = reauthentication_required(super().user_change_password)
        response: HttpResponse = view(request, id, form_url)
        if request.method == "POST" and response.status_code == HTTPStatus.FOUND:
            sessions.after_new_password(Member.objects.get(pk=id))
        return response

    def has_delete_permission(self, request: HttpRequest, obj: Member | None = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Member, form: MemberForm, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "email" in form.changed_data:
            services.set_email(obj, obj.email)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """A role's group alone would not let its new member into the admin."""
        not_held = [role for role in self.staff_roles if not role.is_held_by(form.instance)]
        super().save_related(request, form, formsets, change)
        if form.instance.is_staff:
            services.confirm_member(form.instance)
        for role in not_held:
            if role.is_held_by(form.instance):
                role.appoint(form.instance)

    @admin.action(description=_("Confirm, so that they can publish"), permissions=["change"])
    def confirm(self, request: HttpRequest, chosen: QuerySet[Member]) -> None:
        for member in chosen.filter(is_confirmed=False):
            services.confirm_member(member)
            self.log_change(request, member, "Confirmed.")
        self.message_user(request, _("They are confirmed."))

    @admin.action(description=_("Make moderators"), permissions=["change"])
    def appoint_moderators(self, request: HttpRequest, chosen: QuerySet[Member]) -> None:
        for member in chosen:
            roles.appoint_moderator(member)
            self.log_change(request, member, "Made a moderator.")
        self.message_user(request, _("They can now decide complaints in the admin."))

    @admin.action(description=_("Stop being moderators"), permissions=["change"])
    def dismiss_moderators(self, request: HttpRequest, chosen: QuerySet[Member]) -> None:
        for member in chosen.filter(groups__name=roles.MODERATOR.name):
            roles.dismiss_moderator(member)
            self.log_change(request, member, "No longer a moderator.")
        self.message_user(request, _("They are no longer moderators."))


@admin.register(ApiToken)
class ApiTokenAdmin(NoEditing, admin.ModelAdmin[ApiToken]):
    """Deleting a token revokes it."""

    list_display = fields = (
        "hint",
        "name",
        "member",
        "scopes",
        "created_at",
        "used_at",
        "expires_at",
    )
    search_fields = ["member__username", "hint", "name"]


class SentFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "sent_at__isempty"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("0", _("Sent")), ("1", _("Not sent"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Mail]) -> QuerySet[Mail]:
        return queryset.filter(sent_at__isnull=self.value() == "1") if self.value() else queryset


@admin.register(Mail)
class MailAdmin(NoEditing, admin.ModelAdmin[Mail]):
    """Leaves out the text, which may hold a private link or message."""

    list_display = ("subject", "to", "sent_at", "error")
    fields = (*list_display, "queued_at", "attempts", "due_at")
    list_filter = [SentFilter]
    search_fields = ["to", "subject"]
    actions = ["send_again"]

    def has_send_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("accounts.change_mail")

    @admin.action(description=_("Send again"), permissions=["send"])
    def send_again(self, request: HttpRequest, chosen: QuerySet[Mail]) -> None:
        for mail in chosen:
            send_again(mail)
        self.message_user(request, _("The mail is queued."))
