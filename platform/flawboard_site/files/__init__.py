"""Files, stored once by their SHA-256, and the uploads that bring them."""
