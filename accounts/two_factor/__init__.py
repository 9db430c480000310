"""Two-factor sign-in: what the site adds to allauth's."""
