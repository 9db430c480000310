from django.urls import path

from analytics import views

app_name = "analytics"
urlpatterns = [
    path("ranking/", views.ranking_page, name="ranking"),
    path("analytics/", views.overview, name="overview"),
]
