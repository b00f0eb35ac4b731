"""Features that keep notes on each page: the link audit, links in reserve, and incremental runs."""
