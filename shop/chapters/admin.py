"""The list of books with chapters, and the URLs of the admin pages in `views`."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, Min, Q, QuerySet, Sum
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from shop.chapters import views
from shop.chapters.models import Manuscript


@admin.register(Manuscript)
class ManuscriptAdmin(NoEditing, admin.ModelAdmin[Manuscript]):
    list_display = ["title", "chapter_count", "word_count", "free", "is_serial", "next_chapter"]
    search_fields = ["book__title", "book__byline", "=book__sku"]
    show_full_result_count = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(views.CHANGE)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        guarded, chapter = self.admin_site.admin_view, "<int:book_id>/chapters/<int:number>/"
        editor = guarded(views.edit_chapter)
        return [
            path("", guarded(self.changelist_view), name="shop_manuscript_changelist"),
            path("<int:book_id>/", guarded(views.chapter_list), name="shop_manuscript_change"),
            path("<int:book_id>/chapters/add/", editor, name="shop_chapter_add"),
            path(chapter, editor, name="shop_chapter_change"),
            path(f"{chapter}move/", guarded(views.move_chapter), name="shop_chapter_move"),
            path(f"{chapter}delete/", guarded(views.delete_chapter), name="shop_chapter_delete"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Manuscript]:
        is_scheduled = Q(chapters__publish_at__gt=timezone.now())
        return (
            Manuscript.objects.prefetch_related("book")
            .annotate(
                count=Count("chapters"),
                words=Sum("chapters__words", default=0),
                next_at=Min("chapters__publish_at", filter=is_scheduled),
            )
            .order_by("-pk")
        )

    @admin.display(description=_("book"), ordering="book__title")
    def title(self, manuscript: Manuscript) -> str:
        return manuscript.book.title

    @admin.display(description=_("chapters"), ordering="count")
    def chapter_count(self, manuscript: Any) -> Any:
        return manuscript.count

    @admin.display(description=_("words"), ordering="words")
    def word_count(self, manuscript: Any) -> Any:
        return manuscript.words

    @admin.display(description=_("free chapters"))
    def free(self, manuscript: Manuscript) -> str:
        return str(_("All") if manuscript.free_chapters is None else manuscript.free_chapters)

    @admin.display(description=_("next scheduled"), ordering="next_at")
    def next_chapter(self, manuscript: Any) -> Any:
        return manuscript.next_at
