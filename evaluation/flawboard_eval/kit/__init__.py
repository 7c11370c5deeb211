"""For a training loop: a split as a sequence, a metric object and a writer. All in numpy, for any task."""
