"""The most that is read. All lie far above real use, and keep a bad file from filling memory."""

UTTERANCES = 100_000  # in a dialogue
CHARACTERS = 1_000_000  # in an utterance
LINE_BYTES = 256 * 2**20  # also of a file that is one JSON value
JSON_OBJECTS, JSON_VALUES = 3_000_000, 20_000_000  # in one line or such a file
NESTING = 100
COLUMNS = 16_384
UNPACKED_BYTES, UNPACKED_RATIO = 2**30, 100  # a packed file may reach the larger of the two
