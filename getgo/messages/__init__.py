"""Requests and responses, and a body as text or JSON."""
