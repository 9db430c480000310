"""The routes of a buyer's orders."""

from django.urls import path

from shop.orders import views

urlpatterns = [
    path("orders/", views.order_list, name="orders"),
    path("orders/find/", views.find_order, name="find_order"),
    path("orders/<int:number>/", views.order_page, name="order"),
    path("orders/<int:number>/invoices/<slug:reference>/", views.invoice_page, name="invoice"),
    path("orders/<int:number>/cancel/", views.cancel_order, name="cancel_order"),
]
