import numpy as np

from maskestra.data.schema import Labels
from maskestra.data.targets import Choices, Origin

ONE_EACH = Labels(("ask", "greet", "tell"))
SEVERAL = Labels(ONE_EACH.names, several=True)


def listed(choices):
    return choices.probabilities.tolist(), choices.known.tolist(), choices.source.tolist()


def test_a_label_is_a_probability_of_one_however_it_is_spelt():
    choices = Choices.labelled([["tell"], [" ASK "]], ONE_EACH)
    assert listed(choices) == ([[0, 0, 1], [1, 0, 0]], [True, True], [Origin.PERSON] * 2)
    assert choices.probabilities.dtype == np.float32


def test_an_item_without_a_label_of_the_set_is_not_known():
    choices = Choices.labelled([None, [], ["shout"], ["greet"]], ONE_EACH)
    assert choices.probabilities.tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert choices.known.tolist() == [False, False, False, True]


def test_labels_share_the_probability_where_only_one_can_be_right():
    choices = Choices.labelled([["ask", "tell"], ["ask", "shout"], ["ask", "Ask"]], ONE_EACH)
    assert choices.probabilities.tolist() == [[0.5, 0, 0.5], [1, 0, 0], [1, 0, 0]]
    assert choices.known.all()


def test_each_of_several_labels_is_a_yes_or_no_and_none_at_all_is_an_answer():
    choices = Choices.labelled([["ask", "tell"], [], ["shout"], None], SEVERAL)
    assert choices.probabilities.tolist() == [[1, 0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert choices.known.tolist() == [True, True, True, False]


def test_no_items_still_have_a_column_for_each_label():
    choices = Choices.labelled([], ONE_EACH)
    assert choices.probabilities.shape == (0, 3)
    assert choices.by_a_person.shape == (0,)


def from_three_sources():
    person = Choices.labelled([["greet"], None], ONE_EACH)
    rules = Choices.of(np.array([[0.25, 0.75, 0]]), np.array([True]), Origin.RULES)
    model = Choices.of(np.array([[0.5, 0.25, 0.25]]), np.array([True]), Origin.MODEL)
    return Choices.joined([person, rules, model])


def test_joined_items_keep_their_order_and_their_sources():
    assert listed(from_three_sources()) == (
        [[0, 1, 0], [0, 0, 0], [0.25, 0.75, 0], [0.5, 0.25, 0.25]],
        [True, False, True, True],
        [Origin.PERSON, Origin.PERSON, Origin.RULES, Origin.MODEL],
    )


def test_items_are_picked_by_number_or_by_flag():
    choices = from_three_sources()
    expected = ([[0, 0, 0], [0.25, 0.75, 0]], [False, True], [Origin.PERSON, Origin.RULES])
    assert listed(choices[np.array([1, 2])]) == expected
    assert listed(choices[np.array([False, True, True, False])]) == expected


def test_only_known_labels_of_a_person_are_by_a_person():
    assert from_three_sources().by_a_person.tolist() == [True, False, False, False]
