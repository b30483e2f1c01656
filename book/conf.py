"""The site's settings. ``make book`` builds it from the repository's own pages, and executes nothing."""

import gc
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
gc.set_threshold(100_000)  # a build keeps nearly all that it makes, so frequent collections only cost time

project = html_title = "unconfound"
author = "The unconfound contributors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline", "sphinx_copybutton"]
extensions += ["pages", "links", "reference", "folds", "downloads"]  # ours, in this folder

nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # prose written by a cell has maths too
nb_ipywidgets_js: dict[str, dict[str, str]] = {}  # the default comes from a CDN
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
copybutton_selector = "div:not(.output) > div.highlight > pre"  # code, and not what it printed

# These are slow to import. torch is too, but a mock cannot stand in an annotation such as `Tensor | None`.
autodoc_mock_imports = ["transformers", "peft", "datasets"]
autodoc_default_options = {"undoc-members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
add_module_names = False
python_use_unqualified_type_names = True
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["downloads.js"]
html_domain_indices = False
html_copy_source = False
html_show_copyright = False
