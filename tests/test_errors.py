from maskestra.errors import listed


def test_a_list_shows_where_it_was_cut():
    assert listed(["a" * 60, "b" * 61, "c"], 2) == f"{'a' * 60}, {'b' * 60}..., ..."
