"""Readable signatures and docstrings for the names that the pages in ``api`` list."""

import re

from numpy.typing import ArrayLike
from sphinx.application import Sphinx
from sphinx.util.typing import stringify_annotation

ARRAY_LIKE = stringify_annotation(ArrayLike, "smart")
ARRAY = re.compile(r"~?numpy\.ndarray\[[^\[\]]*(?:\[[^\[\]]*\])?, ~?numpy\.dtype\[([^\[\]]*)\]\]")


def skip_foreign(app: Sphinx, parent: str, name: str, member: object, skip: bool, options: object) -> bool | None:
    """The methods that scikit-learn adds to every estimator. Sphinx would read them, and warn of their faults."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def shorten_arrays(
    app: Sphinx, kind: str, name: str, member: object, options: object, *signature: str | None
) -> tuple[str | None, ...]:
    """NumPy's aliases as the source spells them. Written out, one fills several lines."""
    return tuple(part and ARRAY.sub(r"NDArray[\1]", part.replace(ARRAY_LIKE, "ArrayLike")) for part in signature)


def keep_mathematics(app: Sphinx, kind: str, name: str, member: object, options: object, lines: list[str]) -> None:
    """In our docstrings ``|x|`` is an absolute value and not a substitution, and a literal may have a power."""

    def escape(found: re.Match[str]) -> str:
        return r"\|" if found[1] is None else found[1] + (rf"\ {found[2]}" if found[2] else "")

    lines[:] = [re.sub(r"(``.+?``)(\w?)|\|", escape, line) for line in lines]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-skip-member", skip_foreign)
    app.connect("autodoc-process-signature", shorten_arrays)
    app.connect("autodoc-process-docstring", keep_mathematics)
    return {"parallel_read_safe": True}
