"""The addresses of lists."""

from django.urls import path

from social.lists import views

urlpatterns = [
    path("lists/", views.shops_lists, name="lists"),
    path("lists/<int:pk>/", views.list_page, name="list"),
    path("lists/<int:pk>/arrange/", views.arrange, name="arrange_list"),
]
