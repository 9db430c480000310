"""A site's pages and links, as the methods use them."""
