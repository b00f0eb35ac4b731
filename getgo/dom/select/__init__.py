"""CSS, jQuery and XPath selectors."""
