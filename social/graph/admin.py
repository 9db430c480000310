"""Follows, requests and blocks in the admin, where staff can only delete them."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin import NoEditing
from social.graph import services
from social.graph.models import Block, Follow, FollowRequest


@admin.register(Follow)
class FollowAdmin(NoEditing, admin.ModelAdmin[Follow]):
    list_display = ["follower", "followed", "weight", "since", "active_at"]
    search_fields = ["follower__username", "followed__username"]
    show_full_result_count = False
    list_select_related = ()  # With a join, MySQL sorts every follow before it takes a page.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Follow]:
        return super().get_queryset(request).prefetch_related("follower", "followed")

    def delete_model(self, request: HttpRequest, obj: Follow) -> None:
        services.unfollow_member(obj.follower, obj.followed)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Follow]) -> None:
        for follow in queryset.select_related("follower", "followed"):
            self.delete_model(request, follow)


@admin.register(FollowRequest)
class FollowRequestAdmin(NoEditing, admin.ModelAdmin[FollowRequest]):
    list_display = ["follower", "followed", "since"]
    search_fields = ["follower__username", "followed__username"]


@admin.register(Block)
class BlockAdmin(NoEditing, admin.ModelAdmin[Block]):
    list_display = ["blocker", "blocked", "since"]
    search_fields = ["blocker__username", "blocked__username"]
