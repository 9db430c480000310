"""The Redis client, the kinds of key, and what keeps them in step with SQL."""
