"""Saved readers and hub checkpoints, as settings, a tokenizer and named arrays. Nothing here imports Keras."""
