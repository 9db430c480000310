"""Makes a site's topology by following its links. `crawler.crawl` is the way in."""
