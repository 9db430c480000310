from django.urls import include, path

app_name = "messenger"
urlpatterns = [
    path("", include("messenger.pages.urls")),
    path("", include("messenger.clubs.urls")),
    path("", include("messenger.notices.urls")),
    path("", include("messenger.safety.urls")),
]
