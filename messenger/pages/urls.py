from django.urls import path

from messenger.pages import views

urlpatterns = [
    path("messages/", views.conversation_list, name="list"),
    path("messages/to/<str:username>/", views.conversation_list, name="write_to"),
    path("messages/<int:pk>/", views.conversation_list, name="conversation"),
]
