"""The URLs of highlights and shared passages."""

from django.urls import path

from shop.highlights import views

urlpatterns = [
    path("highlights/", views.highlighted_books, name="highlighted_books"),
    path("books/<str:sku>/highlights/", views.highlights_page, name="highlights"),
    path("books/<str:sku>/highlights.md", views.export, name="export_highlights"),
    path(
        "books/<str:sku>/read/<int:number>/highlights/", views.in_chapter, name="chapter_highlights"
    ),
    path("passages/", views.share, name="share_passage"),
    path("passages/<slug:key>/", views.passage_page, name="passage"),
    path("passages/<slug:key>/withdraw/", views.withdraw, name="withdraw_passage"),
]
