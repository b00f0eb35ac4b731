"""A page as plain data, from a class or from a rules file."""
