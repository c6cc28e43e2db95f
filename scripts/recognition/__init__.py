"""What the shipped recogniser is trained on."""
