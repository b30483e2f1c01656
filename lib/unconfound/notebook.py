"""What every chapter does before its first figure."""

import warnings

from IPython.display import Markdown, display

from unconfound.plots.theme import use_theme


def say(text: str) -> None:
    """Show prose whose numbers come from the run."""
    display(Markdown(text))


def begin() -> None:
    """Use the book's theme, and show warnings without the path of the file that raised them."""
    use_theme()
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
