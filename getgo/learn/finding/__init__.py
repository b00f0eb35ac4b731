"""Where a page shows the examples, and which elements are its records."""
