"""Entries that are models, which the site runs and times on images that no team gets."""
