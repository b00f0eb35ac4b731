"""What the SQL backends share: batches, tables made from items, statements and tracking."""
