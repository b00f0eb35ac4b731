"""A page's main content, found with no selectors: `outline` measures, `choose` decides, `excerpt` copies."""
