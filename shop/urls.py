from django.urls import include, path

app_name = "shop"
urlpatterns = [
    path("", include("shop.catalogue.urls")),
    path("", include("shop.search.urls")),
    path("", include("shop.storefront.urls")),
    path("", include("shop.reader.urls")),
    path("", include("shop.highlights.urls")),
    path("", include("shop.alerts.urls")),
    path("", include("shop.cart.urls")),
    path("", include("shop.checkout.urls")),
    path("", include("shop.orders.urls")),
    path("", include("shop.payments.urls")),
]
