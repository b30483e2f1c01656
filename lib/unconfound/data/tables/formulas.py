"""CSV cannot mark a cell as text, so an apostrophe guards one that a spreadsheet would run. Reading takes it off."""

import re

from unconfound.data.tables.values import NUMBER

GUARD = "'"
FORMULA = re.compile(rf"(?!\s*{NUMBER}\s*\Z)\s*[-=+@]")
ONLY_SIGNS = re.compile(r"[-+]+")  # common as labels, and there is nothing in them to evaluate


def would_run(text: str) -> bool:
    return bool(FORMULA.match(text)) and not ONLY_SIGNS.fullmatch(text)


def is_guarded(text: str) -> bool:
    return text.startswith(GUARD) and bool(FORMULA.match(text.lstrip(GUARD)))


def needs_guard(text: str) -> bool:
    """A text that only looks guarded gains an apostrophe too, so that ``unguard`` gives every text back."""
    return would_run(text) or is_guarded(text)


def unguard(text: str) -> str:
    return text[1:] if is_guarded(text) else text
