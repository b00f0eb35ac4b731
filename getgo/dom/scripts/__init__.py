"""Data in a page's scripts, read without running them."""
