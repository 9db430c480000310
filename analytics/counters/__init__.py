"""View counting: once per viewer and day in Redis, saved to SQL every minute."""
