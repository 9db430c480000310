"""Makes a site's topology by following its links."""
