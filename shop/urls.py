from django.urls import path

from shop.catalogue import views as catalogue
from shop.checkout import views as checkout

app_name = "shop"
urlpatterns = [
    path("books/", catalogue.browse, name="browse"),
    path("cart/", checkout.cart_page, name="cart"),
    path("cart/add/<str:sku>/", checkout.add_to_cart, name="add_to_cart"),
    path("cart/set/<str:sku>/", checkout.set_quantity, name="set_quantity"),
    path("checkout/", checkout.checkout, name="checkout"),
    path("orders/", checkout.order_list, name="orders"),
    path("orders/<int:number>/", checkout.order_page, name="order"),
    path("orders/<int:number>/cancel/", checkout.cancel_order, name="cancel_order"),
]
