"""Frozen BERT and ELMo, the windows that they read, and pooling."""
