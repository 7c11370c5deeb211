"""A task that asks how many defects each image holds."""
