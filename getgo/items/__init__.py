"""What an item is: its kinds, fields and key."""
