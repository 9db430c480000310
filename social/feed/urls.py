"""The feed's address."""

from django.urls import path

from social.feed import views

urlpatterns = [path("feed/", views.feed, name="feed")]
