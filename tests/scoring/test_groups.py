import pytest

from maskestra.scoring.groups import groups_of


@pytest.mark.parametrize(
    ("sizes", "fewest", "expected"),
    [
        ([90, 0, 2, 1], 3, [(0, 0, 90), (2, 0, 2), (3, 0, 1)]),
        ([10], 3, [(0, 0, 3), (0, 3, 6), (0, 6, 10)]),
        ([4, 0, 12], 4, [(0, 0, 4), (2, 0, 4), (2, 4, 8), (2, 8, 12)]),
        ([1, 2], 5, [(0, 0, 1), (1, 0, 1), (1, 1, 2)]),
        ([0], 5, []),
    ],
)
def test_dialogues_are_cut_into_even_stretches_only_when_they_are_too_few(sizes, fewest, expected):
    assert groups_of(sizes, fewest) == expected
