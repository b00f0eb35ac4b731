"""Compiled fields, and how they read a response."""
