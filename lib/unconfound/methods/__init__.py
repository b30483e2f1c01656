"""The methods: one file for each recipe, and ``registry.py``, which everything that lists them reads."""
