"""The addresses of reviews."""

from django.urls import path

from social.reviews import views

urlpatterns = [
    path("books/<str:sku>/reviews/", views.book_reviews, name="book_reviews"),
    path("reviews/<int:pk>/", views.review, name="review"),
    path("reviews/<int:pk>/like/", views.like, name="like_review"),
]
