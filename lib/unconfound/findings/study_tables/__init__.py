"""Each study's tables, in the shape of the paper's."""
