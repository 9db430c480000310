from django.urls import path

from messenger.serials import feeds, views

urlpatterns = [
    path("account/subscriptions/", views.subscription_list, name="subscriptions"),
    path("account/subscriptions/books/<str:sku>/", views.change_for_book, name="subscribe_book"),
    path(
        "account/subscriptions/authors/<int:pk>/", views.change_for_author, name="subscribe_author"
    ),
    path("account/subscriptions/stop/<str:token>/", views.stop_mail, name="stop_chapter_mail"),
    path("books/<str:sku>/feed/", feeds.book_feed, name="book_feed"),
    # Whatever follows /authors/ID/ is taken for the author's name.
    path("feeds/authors/<int:pk>/", feeds.author_feed, name="author_feed"),
]
