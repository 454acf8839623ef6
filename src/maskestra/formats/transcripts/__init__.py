"""Captions and typed transcripts."""
