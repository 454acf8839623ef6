"""The most that is read. All lie far above real use, and keep a bad file from filling memory."""

from maskestra.errors import InputError

UTTERANCES = 100_000  # in a dialogue
MESSAGES = 2_000_000  # in a dialogue that has a `channel`
CHARACTERS = 1_000_000  # in an utterance
LINE_BYTES = 256 * 2**20  # also of a file that is one JSON value
JSON_OBJECTS = 3_000_000  # in one line or such a file
JSON_VALUES = 20_000_000  # likewise
NESTING = 100
COLUMNS = 16_384
UNPACKED_BYTES = 2**30  # that any packed file may reach
UNPACKED_RATIO = 100  # a packed file may also reach this many times its size


def most_utterances(is_channel: bool) -> int:
    """The limit for a dialogue. A channel's export runs on for years."""
    return MESSAGES if is_channel else UTTERANCES


def too_much_speech(where: str) -> InputError:
    """The error of a reader that stops before it knows which of two limits a file has passed."""
    return InputError(
        f"{where}: the limits are {UTTERANCES:,} utterances, of {CHARACTERS:,} characters each."
    )


def too_much_chat(where: str) -> InputError:
    """Like `too_much_speech`, for a channel."""
    return InputError(
        f"{where}: the limits are {MESSAGES:,} messages a channel, of {CHARACTERS:,} characters "
        "each. Split it."
    )
