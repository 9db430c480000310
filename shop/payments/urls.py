"""The routes to and from Stripe."""

from django.urls import path

from shop.payments import views

urlpatterns = [
    path("orders/<int:number>/pay/", views.pay, name="pay"),
    path("orders/<int:number>/return/<slug:token>/", views.stripe_return, name="stripe_return"),
    path("stripe/webhook/", views.webhook, name="stripe_webhook"),
]
