"""The two papers' methods: arrays in, arrays out, as estimators in scikit-learn's manner.

Import each from its own module, so that serving does not pay for loading scikit-learn.
"""
