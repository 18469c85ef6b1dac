"""The second paper's classifier, for evaluation. It needs several photos of each person."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis


def linear_discriminant_classifier() -> LinearDiscriminantAnalysis:
    """Gaussian classes with one shared covariance, and priors from the training set."""
    return LinearDiscriminantAnalysis(solver="svd")
