"""The owner's synonyms. The Searches report links to the form, with the missed words filled in."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin import SavesChanges
from core.db import atomic_write
from shop.search import journal
from shop.search.forms import SynonymForm
from shop.search.models import Synonym


@admin.register(Synonym)
class SynonymAdmin(SavesChanges):
    form = SynonymForm
    fields = list_display = search_fields = ("text", "meaning")
    ordering = ["text"]

    def save_model(self, request: HttpRequest, obj: Synonym, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        journal.add_revision()

    def delete_model(self, request: HttpRequest, obj: Synonym) -> None:
        self.delete_queryset(request, Synonym.objects.filter(pk=obj.pk))

    @atomic_write
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Synonym]) -> None:
        queryset.delete()
        journal.add_revision()
