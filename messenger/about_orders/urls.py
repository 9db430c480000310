from django.urls import path

from messenger.about_orders import views

urlpatterns = [
    path("messages/order/<int:number>/", views.about_order, name="about_order"),
    path("messages/order/<int:number>/send/", views.write_by_script, name="about_order_send"),
    path("messages/order/<int:number>/dismiss/", views.dismiss, name="dismiss_question"),
]
