"""Writing systems."""

# Those that put no space between words, as the inside of a regular expression's class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
