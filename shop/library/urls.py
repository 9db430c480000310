from django.urls import path

from shop.library import views

urlpatterns = [
    path("library/", views.library_page, name="library"),
    path("library/<str:sku>/download/", views.download_ebook, name="download_ebook"),
]
