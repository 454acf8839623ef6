"""Knowing a dialogue by its content: under another id, cut another way, filtered or corrected.

Each *version* of a dialogue has a fingerprint, which holds digests and no text. Two fingerprints
can be aligned, which says whether they are of one dialogue and which utterances correspond.
Training merges the versions that it finds, and a model keeps a record of what it was trained on.
"""
