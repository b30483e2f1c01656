"""What the rest stands on: devices, pretrained models, fast products, checkpoints, storage and seeds."""
