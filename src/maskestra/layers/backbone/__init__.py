"""Hugging Face checkpoints, opened without running any code of theirs.

`config` reads a checkpoint's settings, `tokenizer` its tokenizer and `model` its weights.
`states` runs the model on embeddings, and checks that against the model's own forward pass.
"""
