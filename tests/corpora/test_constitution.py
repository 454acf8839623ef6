import pytest

from maskestra.corpora.constitution import amendments_in


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("the Fifth, Sixth, and Fourteenth Amendments", [5, 6, 14]),
        ("the Twenty-first Amendment, or the 11th amendment", [11, 21]),
        ("the first time that the Second Circuit read an amendment", []),
    ],
)
def test_named_amendments_are_found(text, numbers):
    assert amendments_in(text) == [f"amendment-{number}" for number in numbers]
