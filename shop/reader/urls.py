"""The URLs of the reader and the library."""

from django.urls import path

from shop.reader import opds, views

urlpatterns = [
    path("books/<str:sku>/read/", views.resume, name="read"),
    path("books/<str:sku>/read/contents/", views.contents_page, name="contents"),
    path("books/<str:sku>/read/search/", views.search_page, name="search_book"),
    path("books/<str:sku>/read/forget/", views.forget_place, name="forget_place"),
    path("books/<str:sku>/read/<int:number>/", views.chapter_page, name="chapter"),
    path("books/<str:sku>/read/<int:number>/place/", views.save_place, name="keep_place"),
    path("books/<str:sku>/read/<int:number>/images/<str:name>", views.picture, name="picture"),
    path("reader/look/", views.set_appearance, name="set_look"),
    path("library/", views.library_page, name="library"),
    path("library/e-reader/", opds.set_up, name="e_reader"),
    path("opds/", opds.feed, name="opds"),
    path("opds/<str:sku>/", opds.download, name="opds_download"),
    path("library/<str:sku>/download/", views.download_ebook, name="download_ebook"),
]
