from django.urls import include, path

from analytics.ranking.views import ranking_page

app_name = "analytics"
urlpatterns = [
    path("ranking/", ranking_page, name="ranking"),
    path("analytics/", include("analytics.imports.urls")),
    path("analytics/", include("analytics.reports.urls")),
]
