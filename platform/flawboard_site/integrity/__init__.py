"""What deserves an organizer's look: copies, probing, shared addresses and scores that fall on the private part."""
