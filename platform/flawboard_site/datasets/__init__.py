"""Datasets, their immutable versions, and what can be seen and fetched of them."""
