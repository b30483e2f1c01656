"""Which files are pages, and what the site adds to them: the contents and the figures."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

FRONT_PAGE, CHAPTERS = "README", "notebooks"
PARTS = {
    "Chapters": [f"{CHAPTERS}/*.ipynb"],
    "Look-up": ["docs/glossary.md", "docs/references.md"],
    "Results": ["docs/results.md", "docs/claims.md", "docs/deviations.md", "figures/*.md", "figures/*/*.md"],
    "Manual": ["docs/own-data.md", "docs/files.md", "docs/reproducing.md", "docs/*.md", "CHANGELOG.md"],
    "API reference": ["book/api/index.rst", "book/api/*.rst"],
}


def is_chapter(page: str) -> bool:
    return page.startswith(f"{CHAPTERS}/")


def choose_pages(app: Sphinx, config: Config) -> None:
    patterns = [pattern for part in PARTS.values() for pattern in part]
    searched = {pattern.partition("/")[0] for pattern in patterns}
    config.root_doc, config.include_patterns = FRONT_PAGE, [f"{FRONT_PAGE}.md", *patterns]
    # Sphinx would otherwise walk through all of .venv and runs.
    config.exclude_patterns += [
        path.name for path in app.srcdir.iterdir() if path.is_dir() and path.name not in searched
    ]


def contents(root: Path) -> str:
    """A page that exists is listed once, in the first part that names it."""
    trees, listed = [], set()
    for caption, patterns in PARTS.items():
        paths = dict.fromkeys(path for pattern in patterns for path in sorted(root.glob(pattern)) if path not in listed)
        listed.update(paths)
        names = "\n".join(path.relative_to(root).with_suffix("").as_posix() for path in paths)
        trees += [f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{names}\n```"] if names else []
    return "\n\n".join(trees)


def gallery(folder: Path) -> str:
    """The figures in ``folder`` that none of its pages shows."""
    shown = "".join(page.read_text(encoding="utf-8") for page in folder.glob("*.md"))
    figures = [path for path in sorted(folder.glob("*.png")) if path.name not in shown]
    return "\n\n".join(["## Figures", *(f"![{path.stem}](<{path.name}>)" for path in figures)]) if figures else ""


def complete(app: Sphinx, name: str, source: list[str]) -> None:
    root = Path(app.srcdir)
    if name == FRONT_PAGE:
        source[0] += f"\n\n{contents(root)}\n"
    elif re.fullmatch(r"figures/[^/]+/tables", name):
        source[0] += f"\n\n{gallery((root / name).parent)}\n"


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(app.outdir / f"{FRONT_PAGE}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", choose_pages)
    app.connect("source-read", complete)
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True}
