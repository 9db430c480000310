"""The addresses of the social features."""

from django.urls import include, path

app_name = "social"
urlpatterns = [
    path("", include("social.graph.urls")),
    path("", include("social.shelves.urls")),
    path("", include("social.lists.urls")),
    path("", include("social.reviews.urls")),
    path("", include("social.feed.urls")),
    path("", include("social.recommendations.urls")),
    path("", include("social.imports.urls")),
]
