from accounts.outbox import send_due

__all__ = ["send_due"]
