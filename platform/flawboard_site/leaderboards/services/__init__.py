"""What keeps the standings and their ranges up to date."""
