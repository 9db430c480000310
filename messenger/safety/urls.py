from django.urls import path

from messenger.safety import views

urlpatterns = [
    path("account/messages/", views.preferences, name="preferences"),
    path("messages/<int:pk>/<int:seq>/report/", views.report_message, name="report_message"),
    path("messages/<int:pk>/group/report/", views.report_group, name="report_group"),
    path("people/<str:username>/report/", views.report_member, name="report_member"),
    path("clubs/<int:pk>/report/", views.report_club, name="report_club"),
    path("reviews/<int:pk>/report/", views.report_review, name="report_review"),
]
