from django.urls import path

from analytics.staff_pages import VIEW_REPORTS, staff_page

VIEWS, MAY_ORDER = "project.demand.views", (VIEW_REPORTS, "shop.change_book")

urlpatterns = [
    path("", staff_page(f"{VIEWS}.demand"), name="demand"),
    path("<int:number>/save/", staff_page(f"{VIEWS}.save_list", MAY_ORDER), name="save_list"),
    path("<int:number>/delete/", staff_page(f"{VIEWS}.delete_list", MAY_ORDER), name="delete_list"),
    path("<int:number>.csv", staff_page(f"{VIEWS}.export_list"), name="export_list"),
]
