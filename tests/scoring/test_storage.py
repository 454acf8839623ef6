import gzip
from collections import Counter

from maskestra.scoring.storage import decode_tallies, encode_tallies


def test_tallies_come_back_as_they_were_but_without_written_texts():
    counts = Counter({"rouge1": 0.25, ("matched", 0): 3, ("hit", "é"): 1})
    with_text = counts + Counter([("written", "a secret")])
    stored = encode_tallies([{("summary", "summary"): with_text}, {}])
    assert decode_tallies(stored) == [{("summary", "summary"): counts}, {}]
    assert b"secret" not in gzip.decompress(stored)
