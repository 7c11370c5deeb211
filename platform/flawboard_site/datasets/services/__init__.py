"""Writes, and the rules for them."""
