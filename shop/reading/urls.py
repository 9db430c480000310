from django.urls import path
from django.views.generic import RedirectView

urlpatterns = [
    path("books/<str:sku>/read/", RedirectView.as_view(url="/"), name="read"),
    path("books/<str:sku>/read/<int:number>/", RedirectView.as_view(url="/"), name="chapter"),
]
