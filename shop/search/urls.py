"""The addresses of search."""

from django.urls import path

from shop.search import views

urlpatterns = [
    path("books/", views.browse, name="browse"),
    path("suggestions/", views.suggestions, name="suggestions"),
    path("suggestions/opened/", views.book_opened, name="book_opened"),
    path("account/searches/", views.search_history, name="search_history"),
    path("account/searches/clear/", views.clear_history, name="clear_search_history"),
]
