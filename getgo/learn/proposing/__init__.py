"""With no examples to go by: a page's main list, and what its fields are called."""
