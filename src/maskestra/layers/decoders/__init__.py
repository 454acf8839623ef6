"""Decoders, which write text from a dialogue's states, and the search over them."""
