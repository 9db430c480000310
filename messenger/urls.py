from django.urls import include, path

from messenger.search.views import search

app_name = "messenger"
urlpatterns = [
    path("messages/search/", search, name="search"),
    path("", include("messenger.pages.urls")),
    path("", include("messenger.about_orders.urls")),
    path("", include("messenger.clubs.urls")),
    path("", include("messenger.notices.urls")),
    path("", include("messenger.safety.urls")),
    path("", include("messenger.serials.urls")),
]
