"""From scores to a decision: what each entry would let through, reject and cost on a production line."""
