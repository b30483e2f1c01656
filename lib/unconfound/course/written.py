"""A student's written answer, as text for the marks table."""

import re
from collections.abc import Sequence

MAX_CHARACTERS = 10_000  # a spreadsheet's cell holds about three times as many
_OPENING = "<!-- BEGIN QUESTION -->"  # otter starts each manually graded question with this
_CUT = "\n[Cut short. The rest is in the notebook.]"
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_cell(text: str) -> str:
    """``text`` as a spreadsheet's cell can hold it."""
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - len(_CUT)] + _CUT


def written_answer(handed_in: Sequence[str], handed_out: Sequence[str]) -> str:
    """What the student added from the written question onwards. Each argument is a notebook's cells of prose.

    Students add cells, type in the wrong one, and use editors that drop a cell's tags. So the answer is found by taking
    away the text that they were given. If they deleted the question, all the prose that they added counts.
    """
    if not any(_OPENING in cell for cell in handed_out):
        return ""
    start = next((place for place, cell in enumerate(handed_in) if _OPENING in cell), 0)
    given = sorted((cell.strip() for cell in handed_out), key=len, reverse=True)
    added = []
    for cell in handed_in[start:]:
        cell = cell.replace("\r\n", "\n")
        for text in given:
            cell = cell.replace(text, "")
        added.append(cell.strip())
    return as_cell("\n\n".join(filter(None, added)))
