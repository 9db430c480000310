"""The route of the alerts' button."""

from django.urls import path

from shop.alerts import views

urlpatterns = [path("books/<str:sku>/alert/", views.set_alert, name="set_alert")]
