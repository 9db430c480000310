from django.urls import path

from shop.search import views

urlpatterns = [path("books/", views.browse, name="browse")]
