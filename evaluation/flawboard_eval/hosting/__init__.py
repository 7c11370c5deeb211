"""From a dataset as it lies to one that can be hosted: inspect, audit, remedy, split, hide."""
