"""How long dialogues are cut into windows, and windows grouped into examples."""

import numpy as np

from maskestra.data.ragged import Array, ranges


def count_windows(sizes: Array, window: int, margin: int) -> Array:
    """(dialogues,): how many overlapping windows dialogues of these sizes are cut into."""
    stride = window - 2 * margin
    needed = np.ceil((sizes - 2 * margin) / stride).astype(np.int64)
    return np.where(sizes > 0, np.maximum(needed, 1), 0)


def cut(windows: Array, together: Array) -> Array:
    """The examples of some dialogues, as rows of (dialogue, first window, windows, all windows).

    An example is as many windows as `together` says for its dialogue.
    """
    examples = (windows + together - 1) // together
    dialogue = np.repeat(np.arange(len(windows)), examples)
    first = ranges(0, examples) * together[dialogue]
    count = np.minimum(together[dialogue], windows[dialogue] - first)
    return np.stack([dialogue, first, count, windows[dialogue]], axis=1)


def border(index: Array, windows: Array, size: Array, margin: int) -> Array:
    """The first utterance that window `index` owns, of `windows` in a dialogue of `size`.

    Each utterance is owned by exactly one window, which reads `margin` more on either side.
    """
    evenly_spaced = margin + (size - 2 * margin) * index // windows
    borders = np.where(index == windows, size, evenly_spaced)
    return np.where(index == 0, 0, borders)
