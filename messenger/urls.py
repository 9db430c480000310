from django.urls import include, path

from messenger import group_pages
from messenger.search.views import search

app_name = "messenger"
urlpatterns = [
    path("messages/new/", group_pages.start, name="new_group"),
    path("messages/<int:pk>/group/", group_pages.details, name="group"),
    path("messages/search/", search, name="search"),
    path("", include("messenger.pages.urls")),
    path("", include("messenger.about_orders.urls")),
    path("", include("messenger.clubs.urls")),
    path("", include("messenger.notices.urls")),
    path("", include("messenger.safety.urls")),
    path("", include("messenger.serials.urls")),
]
