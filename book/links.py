"""Links that work in the repository, made to work on the site. A link to nothing is left for Sphinx to refuse."""

import os
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def mend_links(app: Sphinx, tree: nodes.document) -> None:
    """A file that is not a page becomes a download. A folder leads to its first page, or else is plain text."""
    root, pages = Path(app.srcdir), app.env.found_docs
    for link in list(tree.findall(addnodes.pending_xref)):
        if link["reftype"] != "myst":
            continue
        target = link["reftarget"]
        if link["refdomain"] == "doc":  # MyST takes any .md or .ipynb for a page, and drops its suffix
            if target not in pages and (
                files := [end for end in app.config.source_suffix if (root / (target + end)).is_file()]
            ):
                link.replace_self(addnodes.download_reference("", "", *link.children, reftarget=f"/{target}{files[0]}"))
            continue
        folder = os.path.normpath(Path(app.env.docname).parent / target.partition("#")[0])
        if target.startswith("#") or link.get("reflocalid") or not (root / folder).is_dir():
            continue
        if inside := sorted(page for page in pages if (root / page).is_relative_to(root / folder)):
            link.attributes.update(refdomain="doc", reftarget=inside[0], reftargetid=None)
        else:
            link.replace_self(nodes.abbreviation("", "", *link[0].children, explanation=f"in the repository: {folder}"))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", mend_links, priority=400)  # before Sphinx collects the downloads
    return {"parallel_read_safe": True}
