"""Corpora whose utterances are joined by discourse links."""
