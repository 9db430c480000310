"""The routes under /shelves/import/."""

from django.urls import include, path

from social.imports import services, views

pages = [
    path("", views.library_import, name="library_import"),
    path("progress/", views.progress, name="library_progress"),
    path("stop/", views.run_action, {"action": services.cancel_import}, name="library_stop"),
    path("again/", views.run_action, {"action": services.start_rematch}, name="library_rematch"),
    path(
        "discard/",
        views.run_action,
        {"action": services.discard_all_rows},
        name="library_discard_all",
    ),
    path("rows/", views.waiting, name="library_waiting"),
    path("rows/<int:pk>/", views.search, name="library_search"),
    path("rows/<int:pk>/choose/", views.choose, name="library_choose"),
    path(
        "rows/<int:pk>/none/",
        views.run_action,
        {"action": services.reject_candidates},
        name="library_reject",
    ),
    path(
        "rows/<int:pk>/review/",
        views.run_action,
        {"action": services.add_second_review},
        name="library_add_review",
    ),
    path(
        "rows/<int:pk>/restore/",
        views.run_action,
        {"action": services.restore_row},
        name="library_restore",
    ),
    path(
        "rows/<int:pk>/discard/",
        views.run_action,
        {"action": services.discard_row},
        name="library_discard",
    ),
]
urlpatterns = [path("shelves/import/", include(pages))]
