"""Which tasks a crawl has: its seeds, their identity and stored form, its scope, and the queue in memory."""
