"""Where items and crawl state go. Each is found by URL scheme or extension through an entry point."""
