"""Online payment through Stripe Checkout: payment pages, refunds, disputes and webhooks."""
