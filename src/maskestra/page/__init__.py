"""Dialogues and their predictions as one page for a browser."""
