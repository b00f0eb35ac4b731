"""Tasks that find a site's pages in its sitemaps and feeds."""
