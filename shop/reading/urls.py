from django.urls import path

from shop.reading import look, pictures, place_views, views

urlpatterns = [
    path("books/<str:sku>/read/", views.resume, name="read"),
    path("books/<str:sku>/read/contents/", views.contents_page, name="contents"),
    path("books/<str:sku>/read/forget/", place_views.forget_place, name="forget_place"),
    path("books/<str:sku>/read/<int:number>/", views.chapter_page, name="chapter"),
    path("books/<str:sku>/read/<int:number>/place/", place_views.keep_place, name="keep_place"),
    path("books/<str:sku>/read/<int:number>/images/<str:name>", pictures.picture, name="picture"),
    path("reader/look/", look.set_look, name="set_look"),
]
