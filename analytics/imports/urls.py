from django.urls import path

from analytics.staff_pages import staff_page

MAY_IMPORT = "analytics.add_logimport"
MAY_REMOVE = "analytics.delete_site"
_VIEWS = "analytics.imports.views"

urlpatterns = [
    path("imports/", staff_page(f"{_VIEWS}.imports_page"), name="imports"),
    path("imports/<int:pk>/", staff_page(f"{_VIEWS}.import_page"), name="import"),
    path(
        "imports/<int:pk>/cancel/", staff_page(f"{_VIEWS}.cancel", MAY_IMPORT), name="cancel_import"
    ),
    path("imports/<int:pk>/undo/", staff_page(f"{_VIEWS}.undo", MAY_IMPORT), name="undo_import"),
    path(
        "imports/sites/<int:pk>/remove/",
        staff_page(f"{_VIEWS}.remove_site", MAY_REMOVE),
        name="remove_site",
    ),
]
