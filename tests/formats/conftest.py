import pytest

import maskestra


@pytest.fixture
def read(tmp_path):
    """Saves a text and reads its one dialogue: whole, or as some keys of each utterance."""

    def read(name, text, keys=("speaker", "text"), **settings):
        (tmp_path / name).write_text(text, "utf-8")
        (dialogue,) = maskestra.read(tmp_path / name, **settings)
        return (
            [tuple(u.get(key) for key in keys) for u in dialogue.utterances] if keys else dialogue
        )

    return read
