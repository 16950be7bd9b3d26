"""From logits to answers. Python and the SavedModel run the same code."""
