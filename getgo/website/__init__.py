"""A whole site as Markdown: `api` starts, `page` reads, and `corners` says where not to go."""
