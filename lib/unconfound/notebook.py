"""What every chapter does before its first figure."""

import warnings

from IPython.display import Markdown, display

from unconfound.memory import keep_few_kernels, keep_freed_memory
from unconfound.plots.theme import use_theme


def say(text: str) -> None:
    """Show prose whose numbers come from the run."""
    display(Markdown(text))


def begin() -> None:
    """Set how memory is kept, use the book's theme, and show warnings without the path of the file that raised them."""
    keep_freed_memory()
    keep_few_kernels()
    use_theme()
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
