"""The access log: middleware, sender, Redis queue, collector, daily files."""
