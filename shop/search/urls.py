from django.urls import path

from shop.catalogue import views

urlpatterns = [path("books/", views.browse, name="browse")]
