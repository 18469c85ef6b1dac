"""Models: a gallery mapping and a probe mapping into one space, and the decision to name."""
