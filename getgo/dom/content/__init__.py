"""A page's main content, found with no selectors: `layout` measures, `choose` decides, `excerpt` copies."""
