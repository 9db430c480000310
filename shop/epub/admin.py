"""Adds the EPUB upload to the admin of books. It shows a dry run before it saves anything."""

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from core.admin import admin_page, require_permissions
from core.errors import Refusal
from shop.catalogue.admin import BookAdmin
from shop.catalogue.models import Book
from shop.catalogue.services import MAX_EBOOK_MEGABYTES
from shop.epub import services
from shop.epub.forms import EpubForm

PERMISSIONS = ["shop.change_book", "shop.add_chapter", "shop.change_chapter"]


admin.site.unregister(Book)


@admin.register(Book)
class BookAdminWithEpub(BookAdmin):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.epub_view)
        return [
            path("epub/", view, name="shop_book_epub"),
            path("<int:pk>/epub/", view, name="shop_book_epub"),
            *super().get_urls(),
        ]

    def epub_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        require_permissions(request, *PERMISSIONS)
        if pk is None:
            require_permissions(request, "shop.add_book")
        book = None if pk is None else get_object_or_404(Book, pk=pk)
        form = EpubForm(request.POST, request.FILES) if request.method == "POST" else EpubForm()
        context = {"opts": self.opts, "title": _("Import an EPUB"), "form": form, "book": book}
        if form.is_valid():
            file, decision = form.cleaned_data["file"], request.POST.get("decision")
            try:
                imported = services.import_epub(
                    file,
                    file.name,
                    sku=book.sku if book else "",
                    free=form.cleaned_data["free"],
                    listed=decision == "publish",
                    dry_run=not decision,
                )
            except Refusal as refusal:
                form.add_error("file", f"{refusal} {_('Nothing was changed.')}")
            else:
                if decision:
                    self._report(request, imported)
                    return redirect("admin:shop_book_change", imported.manuscript.pk)
                context |= {
                    "imported": imported,
                    "details": imported.details(),
                    "upload_key": form.fields["file"].widget.keep(),
                }
                return admin_page(request, "shop/epub/preview.html", **context)
        context["megabytes"] = MAX_EBOOK_MEGABYTES
        return admin_page(request, "shop/epub/upload.html", **context)

    def _report(self, request: HttpRequest, imported: services.ImportResult) -> None:
        log = self.log_addition if imported.is_new else self.log_change
        log(request, imported.manuscript.book, str(_("Imported an EPUB.")))
        messages.success(request, " ".join(imported.summary()))
        for remark in imported.remarks:
            messages.warning(request, remark)
        if not imported.manuscript.book.is_listed:
            messages.warning(request, _("The book is not listed. Tick “Listed” to publish it."))
        if imported.manuscript.book.ebook_price is None:
            messages.warning(request, _("To sell the e-book, give it an e-book price below."))
