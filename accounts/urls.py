"""The URLs of Settings. Those that replace allauth's are in `project.urls`."""

from django.urls import path

from accounts import views

app_name = "accounts"
urlpatterns = [
    path("account/", views.account, name="account"),
    path("account/devices/", views.devices, name="devices"),
    path("account/devices/revoke/", views.revoke_other_sessions, name="revoke_other_sessions"),
    path("account/devices/<slug:id>/revoke/", views.revoke_session, name="revoke_session"),
    path("account/tokens/", views.issue_token, name="issue_token"),
    path("account/tokens/revoke/", views.revoke_all_tokens, name="revoke_all_tokens"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke_token"),
    path("account/api-usage/", views.api_usage_page, name="api_usage"),
    path("claim/<slug:secret>/", views.claim, name="claim"),
]
