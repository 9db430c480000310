from django.urls import path

from messenger.notices import views

urlpatterns = [
    path("messages/notices/", views.notice_list, name="notices"),
    path("messages/unsubscribe/<str:token>/", views.unsubscribe, name="unsubscribe"),
]
