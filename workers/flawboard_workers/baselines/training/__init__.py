"""What the torch recipes share: the training loop, the choice of a checkpoint, and pretrained weights."""
