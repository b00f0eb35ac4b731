"""Chooses each part of a rule: `each`, `follow`, and a field's selector, pattern and type."""
