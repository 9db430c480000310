"""Who may do what at the desk, and the shop assistant's role."""

from accounts.roles import Role

SEE_ORDERS = "shop.view_order"
HANDLE_ORDERS = "shop.change_order"
REFUND = "shop.add_refund"
PAY_REFUNDS = "shop.change_refund"
SEE_SALES = "shop.view_sales"

ASSISTANTS = "Shop assistant"
ASSISTANTS_MAY = [SEE_ORDERS, HANDLE_ORDERS, REFUND, PAY_REFUNDS]

ASSISTANT = Role(ASSISTANTS, "shop", ASSISTANTS_MAY)

appoint_assistant = ASSISTANT.appoint
dismiss_assistant = ASSISTANT.dismiss
