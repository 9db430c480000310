"""The URLs of tags, authors, series and publishers."""

from django.urls import path

from shop.catalogue import views
from shop.catalogue.models import Author, Publisher, Series

urlpatterns = [
    path("tags/", views.tag_list, name="tags"),
    path("tags/<path:slug>/", views.tag_page, name="tag"),
    *(
        path(f"{folder}/<int:pk>/{words}", views.label_page, {"model": model}, name=name)
        for folder, name, model in [
            ("authors", "author", Author),
            ("series", "series", Series),
            ("publishers", "publisher", Publisher),
        ]
        for words in ("", "<str:words>/")
    ),
]
