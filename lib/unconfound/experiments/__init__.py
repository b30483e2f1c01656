"""The names that version 0.1 released, kept working. The code is in ``sweeps`` and ``findings``."""
