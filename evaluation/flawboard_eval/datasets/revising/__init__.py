"""A version that is made from the one before it, without importing its images again."""
