"""The addresses of shelves."""

from django.urls import path

from social.shelves import views

urlpatterns = [
    path("people/<str:username>/shelves/", views.shelves, name="shelves"),
    path("shelves/", views.own_shelves, name="own_shelves"),
    path("shelves/export.csv", views.export, name="export_shelves"),
    path("shelves/new/", views.make_shelf, name="make_shelf"),
    path("shelves/<str:key>/audience/", views.set_audience, name="shelf_audience"),
    path("shelves/<int:pk>/", views.change_shelf, name="change_shelf"),
    path("books/<str:sku>/shelve/", views.edit_entry, name="edit_entry"),
    path("books/<str:sku>/mark/", views.mark, name="mark"),
]
