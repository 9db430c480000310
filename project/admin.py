from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.admin import MemberAdmin
from accounts.models import Member
from project.members import delete_members

admin.site.unregister(Member)


@admin.register(Member)
class SiteMemberAdmin(MemberAdmin):
    """Deletes through the function that knows every app."""

    def delete_model(self, request: HttpRequest, obj: Member) -> None:
        delete_members([obj.pk])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Member]) -> None:
        delete_members(list(queryset.values_list("pk", flat=True)))
