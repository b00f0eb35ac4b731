"""One wrapper around the client for each policy. `fetch.session` stacks them."""
