"""Marked places in the README and the docs, which ``unconfound figures`` fills from the recorded results.

A place is ``<!--=name-->what it holds now<!--/-->``. Markdown shows only what it holds.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from unconfound.backend.storage import write_text
from unconfound.errors import InputError, unknown

PLACE = re.compile(r"<!--=([^>\n]+)-->((?:(?!<!--).)*)<!--/-->", re.DOTALL)


def marked_pages(root: Path) -> list[Path]:
    pages = [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]
    return [page for page in pages if "<!--=" in page.read_text(encoding="utf-8")]


def filled(text: str, values: Mapping[str, str]) -> str:
    """``text`` with each place's value in it. A value of several lines is a table, and is set off by blank lines."""

    def fill(place: re.Match[str]) -> str:
        if (value := values.get(name := place[1])) is None:
            raise unknown("marked place", name, values)
        if "\n" in value:
            value = f"\n\n{value.strip()}\n\n"
        elif not text[: place.start()].rpartition("\n")[2].strip(" ->"):
            raise InputError(f"The place {name} starts a line, which Markdown takes for HTML. Put a word before it.")
        return f"<!--={name}-->{value}<!--/-->"

    if unclosed := re.search(r"<!--=([^>\n]+)-->", PLACE.sub("", text)):
        raise InputError(f"The place {unclosed[1]} has no end. Close it with <!--/-->.")
    return PLACE.sub(fill, text)


def fill_pages(pages: list[Path], values: Mapping[str, str]) -> list[Path]:
    """Returns the pages that changed. If one cannot be filled, none is written."""
    old = {page: page.read_text(encoding="utf-8") for page in pages}
    changed = {page: new for page, text in old.items() if (new := filled(text, values)) != text}
    for page, text in changed.items():
        write_text(page, text)
    return list(changed)
