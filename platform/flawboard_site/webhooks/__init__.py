"""Addresses that an administrator has set to receive signed events."""
