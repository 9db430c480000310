from django.urls import path

from shop.stripe_checkout import views

urlpatterns = [
    path("orders/<int:number>/pay/", views.pay, name="pay"),
    path("orders/<int:number>/return/<slug:token>/", views.come_back, name="stripe_return"),
    path("stripe/webhook/", views.webhook, name="stripe_webhook"),
]
