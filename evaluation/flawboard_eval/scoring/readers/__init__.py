"""Parts for a task's readers of predictions: which image and class a file or a row is about. None sees a label."""
