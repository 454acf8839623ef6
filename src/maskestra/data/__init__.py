"""From dialogues to batches: tokenizer, schema, store, windows, masking."""
