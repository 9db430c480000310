"""A member's own data: exporting it, and deleting the account."""
