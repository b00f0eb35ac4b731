"""The one engine: frontier, fetch, handle, commit."""
