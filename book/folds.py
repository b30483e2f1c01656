"""A chapter's set-up is folded away, so that its first idea is on the first screen."""

from docutils import nodes
from pages import is_chapter
from sphinx.application import Sphinx

OPENING = '<details class="setup"><summary>Set-up: parameters, installation and imports</summary>'


def fold_setup(app: Sphinx, tree: nodes.document) -> None:
    """The code before the first subheading goes into one fold. What it printed stays in view: it names the profile."""
    if not is_chapter(app.env.docname):
        return
    chapter = tree.next_node(nodes.section)
    cells = [child for child in chapter.children if child.get("nb_element") == "cell_code"]
    if not cells:
        return
    fold = nodes.container("", nodes.raw("", OPENING, format="html"))
    chapter.insert(chapter.index(cells[0]), fold)
    for cell in cells:
        fold += nodes.container("", cell.pop(0), classes=["cell"])
        if not cell.children:
            chapter.remove(cell)
    fold += nodes.raw("", "</details>", format="html")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", fold_setup)
    return {"parallel_read_safe": True}
