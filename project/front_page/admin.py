"""The admin of the front page. Its list and its form both preview what is not saved yet."""

from base64 import b64encode
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from core.admin import require_permissions
from core.db import after_commit, atomic_write
from core.images import Picture
from project.front_page.models import Kind, Section, usual_sections
from project.front_page.views import render_sections, stored_sections
from shop.storefront.admin import OrderedAdmin
from shop.storefront.forms import PictureField
from shop.storefront.models import Storefront


class SectionForm(forms.ModelForm[Section]):
    upload = PictureField(_("Picture"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(upload := self.fields.get("upload"), PictureField):
            upload.show(self.instance.stored_picture)

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        needed = {Kind.TAGS: "tags", Kind.TEXT: "text"}.get(data.get("kind", ""))
        for name in filter(
            None, [needed, data.get("button") and "link", data.get("link") and "button"]
        ):
            if not data.get(name) and name not in self.errors:
                self.add_error(name, self.fields[name].error_messages["required"])


@atomic_write
def store_usual_sections() -> None:
    """So that the owner starts from the page as it is."""
    Storefront.locked()
    if not Section.objects.exists():
        Section.objects.bulk_create(usual_sections())


@admin.register(Section)
class SectionAdmin(OrderedAdmin):
    form = SectionForm
    list_display = ["__str__", "kind", "position", "is_shown"]
    list_editable = ["position", "is_shown"]
    list_select_related = ["shelf"]
    hints = {"position": _("The lowest comes first. The usual sections are at 10, 20 and so on.")}

    def get_fields(self, request: HttpRequest, obj: Section | None = None) -> Any:
        upload = ["upload"] if obj is None or self.has_change_permission(request, obj) else []
        return [
            "kind",
            "title",
            "text",
            *upload,
            "button",
            "link",
            "shelf",
            "tags",
            "count",
            "position",
            "is_shown",
        ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"position": 15}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if "_start" in request.POST:
            require_permissions(request, "project.add_section")
            store_usual_sections()
            return redirect(request.path)
        if "_preview" in request.POST:
            require_permissions(request, "project.change_section")
            rows = self.get_changelist_formset(request)(request.POST)
            if rows.is_valid():
                return _preview(request, [row.instance for row in rows])
            return redirect(request.path)
        return super().changelist_view(request, extra_context)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        if "_preview" in request.POST:
            require_permissions(request, f"project.{'change' if object_id else 'add'}_section")
            section = self.get_object(request, object_id) if object_id else None
            form = self.get_form(request, section)(request.POST, request.FILES, instance=section)
            if form.is_valid() and (section or not object_id):
                return _preview(request, [_as_typed(form)])
        return super().changeform_view(request, object_id, form_url, extra_context)

    def save_model(self, request: HttpRequest, obj: Section, form: Any, change: bool) -> None:
        store_usual_sections()
        super().save_model(request, obj, form, change)
        if (upload := form.cleaned_data.get("upload")) is not None:
            old, obj.picture = (
                obj.picture,
                upload.store(f"pages/section{obj.pk}").name if upload else "",
            )
            obj.save(update_fields=["picture"])
            if old and old != obj.picture:
                after_commit(Picture(old).delete)

    def delete_model(self, request: HttpRequest, obj: Section) -> None:
        self.delete_queryset(request, Section.objects.filter(pk=obj.pk))

    @atomic_write
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Section]) -> None:
        for name in queryset.exclude(picture="").values_list("picture", flat=True):
            after_commit(Picture(name).delete)
        queryset.delete()


def _as_typed(form: SectionForm) -> Section:
    section: Any = form.instance
    section.is_shown, upload = True, form.cleaned_data["upload"]
    if upload is not None:
        section.picture = ""
        section.unsaved_picture = upload and b64encode(upload.by_width[upload.size[0]]).decode()
    return form.instance


def _preview(request: HttpRequest, changed: list[Section]) -> HttpResponse:
    sections = [each for each in stored_sections() if not (each.pk and each in changed)] + changed
    sections.sort(key=lambda each: (each.position, each.pk is None, each.pk or 0))
    return render_sections(request, sections, is_preview=True)
