from django.urls import path

from messenger import views

app_name = "messenger"
urlpatterns = [
    path("messages/", views.conversation_list, name="list"),
    path("messages/to/<str:username>/", views.write_to, name="write_to"),
    path("messages/<int:pk>/", views.conversation_page, name="conversation"),
    path("messages/<int:pk>/newer/", views.newer_messages, name="newer"),
]
