"""The assignments' materials and checks, and the tools that build and grade them. See ``docs/teaching.md``."""
