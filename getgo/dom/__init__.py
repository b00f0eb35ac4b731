"""From a response to nodes: trees, selectors, links, forms, tables and script data."""
