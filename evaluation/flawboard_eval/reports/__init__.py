"""A report as people see it: tables, charts, overlays, and the evidence that is kept for them."""
