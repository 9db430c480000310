"""The storefront's routes."""

from django.urls import path

from shop.storefront import views

urlpatterns = [
    path("policies/<slug:slug>/", views.policy_page, name="policy"),
    path("pages/<slug:slug>/", views.page, name="page"),
]
