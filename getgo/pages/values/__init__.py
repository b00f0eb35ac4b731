"""From text to numbers, dates and other types."""
