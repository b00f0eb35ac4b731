"""Rendering in headless Chromium."""
