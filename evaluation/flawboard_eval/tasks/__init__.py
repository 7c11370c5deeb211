"""The built-in tasks, one in each folder. They are found through entry points, as an installed one is."""
