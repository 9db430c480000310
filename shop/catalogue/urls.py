from django.urls import path

from shop.catalogue import pages
from shop.catalogue.models import Author, Publisher, Series

urlpatterns = [
    path("tags/", pages.tag_list, name="tags"),
    path("tags/<path:slug>/", pages.tag_page, name="tag"),
    *(
        path(f"{folder}/<int:pk>/{words}", pages.named_page, {"model": model}, name=name)
        for folder, name, model in [
            ("authors", "author", Author),
            ("series", "series", Series),
            ("publishers", "publisher", Publisher),
        ]
        for words in ("", "<str:words>/")
    ),
]
