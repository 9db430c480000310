from django.urls import path

from project.privacy import views

urlpatterns = [
    path("account/export/", views.export, name="export_my_data"),
    path("account/delete/", views.delete_account, name="delete_account"),
]
