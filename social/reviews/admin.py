"""Reviews in the admin. Staff see what a guest sees, and a private one only in a complaint."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from social.reviews import queries, services
from social.shelves.models import Review

LATEST = 2000


@admin.register(Review)
class ReviewAdmin(NoEditing, admin.ModelAdmin[Review]):
    list_display = ["writer", "book__title", "opening", "written_at"]
    list_select_related = ["book", "entry__member", "entry__book"]
    search_fields = ["entry__member__username", "book__title", "text"]
    fields = ["entry", "text", "has_spoilers", "written_at"]
    search_help_text = _("These are the latest reviews. A search also finds older ones.")
    ordering = ["-pk"]
    show_full_result_count = False

    @admin.display(description=_("member"), ordering="entry__member__username")
    def writer(self, review: Review) -> str:
        return review.entry.member.username

    @admin.display(description=_("review"))
    def opening(self, review: Review) -> str:
        return Truncator(review.text).chars(80)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        return queries.reviews_visible_to(None)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Review], search_term: str
    ) -> tuple[QuerySet[Review], bool]:
        if not search_term:  # Counting all the public ones takes a second for each 100,000.
            last = Review.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
            queryset = queryset.filter(pk__gt=last - LATEST)
        return super().get_search_results(request, queryset, search_term)

    def delete_model(self, request: HttpRequest, obj: Review) -> None:
        services.delete_review(obj.entry.member, obj.book)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Review]) -> None:
        for review in queryset.select_related("entry__member", "book"):
            self.delete_model(request, review)
