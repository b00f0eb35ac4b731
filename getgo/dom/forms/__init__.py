"""Forms, filled in and sent as a browser does."""
