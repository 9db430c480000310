from django.urls import path

from shop.suggesting import views

urlpatterns = [
    path("suggestions/", views.options, name="suggestions"),
    path("account/searches/", views.search_history, name="search_history"),
    path("account/searches/clear/", views.clear_history, name="clear_search_history"),
]
