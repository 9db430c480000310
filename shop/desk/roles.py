"""Who may do what at the desk, and the shop assistant's role."""

from django.db.models.signals import post_migrate

from accounts.roles import Role

SEE_ORDERS = "shop.view_order"
HANDLE_ORDERS = "shop.change_order"
REFUND = "shop.add_refund"
SETTLE_REFUNDS = "shop.change_refund"
SEE_SALES = "shop.view_sales"

ASSISTANTS = "Shop assistant"
ASSISTANTS_MAY = [SEE_ORDERS, HANDLE_ORDERS, REFUND, SETTLE_REFUNDS]

ASSISTANT = Role(ASSISTANTS, "shop", ASSISTANTS_MAY)
post_migrate.connect(ASSISTANT.set_up)

appoint_assistant = ASSISTANT.appoint
dismiss_assistant = ASSISTANT.dismiss
