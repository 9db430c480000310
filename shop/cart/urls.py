from django.urls import path

from shop.cart import views

urlpatterns = [
    path("", views.cart_page, name="cart"),
    path("update/", views.update_cart, name="update_cart"),
    path("add/<str:sku>/", views.add_to_cart, name="add_to_cart"),
    path("set/<str:sku>/", views.set_quantity, name="set_quantity"),
    path("save/<str:sku>/", views.save_for_later, name="save_for_later"),
    path("restore/", views.move_all_to_cart, name="move_all_to_cart"),
    path("restore/<str:sku>/", views.move_to_cart, name="move_to_cart"),
    path("unsave/<str:sku>/", views.remove_saved, name="remove_saved"),
]
