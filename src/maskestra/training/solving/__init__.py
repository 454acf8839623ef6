"""Training on few labels: heads are solved on fixed features, and cross-validated.

`items` computes the features, `folds` divides the labelled items, and `validation` predicts each
fold from the others. With many labels, `start` gives gradient training a solution to start from.
"""
