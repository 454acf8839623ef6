"""The writing systems that need special care when text is cut into words."""

# Scripts that put no space between words, written as the inside of a regular expression's class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
