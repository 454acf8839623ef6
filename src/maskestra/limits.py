"""The most that is read. All lie far above real use, and keep a bad file from filling memory."""

from maskestra.errors import InputError

UTTERANCES = 100_000  # in a dialogue
CHARACTERS = 1_000_000  # in an utterance
LINE_BYTES = 256 * 2**20  # also of a file that is one JSON value
JSON_OBJECTS, JSON_VALUES = 3_000_000, 20_000_000  # in one line or such a file
NESTING = 100
COLUMNS = 16_384
UNPACKED_BYTES, UNPACKED_RATIO = 2**30, 100  # a packed file may reach the larger of the two


def too_much_speech(where: str) -> InputError:
    """For a reader that stops before it knows which of the two limits a file has passed."""
    return InputError(
        f"{where}: the limits are {UTTERANCES:,} utterances, of {CHARACTERS:,} characters each."
    )
