"""The cart's routes."""

from django.urls import path

from shop.cart import views

urlpatterns = [
    path("cart/", views.cart_page, name="cart"),
    path("cart/update/", views.update_cart, name="update_cart"),
    path("cart/add/<str:sku>/", views.add_to_cart, name="add_to_cart"),
    path("cart/set/<str:sku>/", views.set_quantity, name="set_quantity"),
    path("cart/save/<str:sku>/", views.save_for_later, name="save_for_later"),
    path("cart/restore/", views.move_all_to_cart, name="move_all_to_cart"),
    path("cart/restore/<str:sku>/", views.move_to_cart, name="move_to_cart"),
    path("cart/unsave/<str:sku>/", views.remove_saved, name="remove_saved"),
    path("orders/<int:number>/again/", views.order_again, name="order_again"),
]
