from django.urls import include, path

from social.libraries import jobs, reviewing, views

pages = [
    path("", views.library_import, name="library_import"),
    path("progress/", views.progress, name="library_progress"),
    path("stop/", views.act, {"action": jobs.cancel}, name="library_stop"),
    path("again/", views.act, {"action": jobs.look_again}, name="library_again"),
    path("discard/", views.act, {"action": reviewing.discard_all}, name="library_discard_all"),
    path("rows/", views.waiting, name="library_waiting"),
    path("rows/<int:pk>/", views.search, name="library_search"),
    path("rows/<int:pk>/choose/", views.choose, name="library_choose"),
    path(
        "rows/<int:pk>/none/",
        views.act,
        {"action": reviewing.reject_candidates},
        name="library_reject",
    ),
    path(
        "rows/<int:pk>/review/",
        views.act,
        {"action": reviewing.add_kept_review},
        name="library_add_review",
    ),
    path(
        "rows/<int:pk>/discard/", views.act, {"action": reviewing.discard}, name="library_discard"
    ),
]
urlpatterns = [path("shelves/import/", include(pages))]
