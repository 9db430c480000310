"""The owners' page for the mail server, Stripe's keys and the time zone."""
