"""“Tell me when it is back”: members who wait for a sold-out edition."""
