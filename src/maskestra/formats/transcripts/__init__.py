"""Meetings, the outputs of speech to text, and typed transcripts."""
