"""Questions and answers on each challenge."""
