"""The baseline recipes as plain declarations, so that the site can list and check them without torch."""
