"""What an import checks, and the remedies for what it finds."""
