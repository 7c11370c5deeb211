"""What was done, by whom and to what. The audit logs read events, and higher subjects react to them."""
