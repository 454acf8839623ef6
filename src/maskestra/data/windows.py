"""How long dialogues are cut into windows, and windows grouped into examples."""

import numpy as np

from maskestra.data.ragged import Array, ranges


def cut(sizes: Array, window: int, margin: int, together: Array) -> Array:
    """The examples of some dialogues, as rows of (dialogue, first window, windows, all windows).

    An example is as many windows as `together` says for its dialogue.
    """
    windows = np.maximum(-((2 * margin - sizes) // (window - 2 * margin)), 1) * (sizes > 0)
    examples = -(-windows // together)
    dialogue = np.repeat(np.arange(len(sizes)), examples)
    first = ranges(0, examples) * together[dialogue]
    count = np.minimum(together[dialogue], windows[dialogue] - first)
    return np.stack([dialogue, first, count, windows[dialogue]], axis=1)


def border(index: Array, windows: Array, size: Array, margin: int) -> Array:
    """The first utterance that a window owns. Each utterance is owned by exactly one window,
    which reads `margin` utterances more on either side."""
    inner = margin + (size - 2 * margin) * index // windows
    return np.where(index == 0, 0, np.where(index == windows, size, inner))
