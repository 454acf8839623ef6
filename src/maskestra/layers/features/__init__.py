"""Fixed features of utterances, and the linear model that is solved on them.

`blocks` holds the features, and `ngrams`, `states` and `conversation` compute them. `ridge` solves
for the weights that `classifier` applies. With many labels, `context` is trained as well.
"""
