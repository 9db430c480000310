from django.urls import path

from messenger.about_orders import views

urlpatterns = [path("messages/order/<int:number>/", views.about_order, name="about_order")]
