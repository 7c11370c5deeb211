"""What turns one declared action into an API route and a page."""
