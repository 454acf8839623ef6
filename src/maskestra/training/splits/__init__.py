"""From the sources that a config names to the dialogues of each side of the split."""
