"""A page's main content, found with no selectors.

`layout` reads the page into boxes, `clues` measures them, `model` gives each a chance of being content,
`choose` keeps the likely ones, `whole` fills the holes between them, and `excerpt` writes them out.
"""
