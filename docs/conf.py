"""Sphinx's settings. `make site` builds these pages into build/site."""

import re
from pathlib import Path

import negent

project = "negent"
release = negent.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "negent"
html_show_copyright = False
html_copy_source = False
toc_object_entries_show_parents = "hide"

myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 4
default_role = "code"
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]  # so that two may share an entry


def _for_the_site(app, page, source):
    """The pages are written to be read in the repository; mend what differs on a site."""

    def included(match):
        return Path(app.srcdir, match[1]).read_text(encoding="utf-8").replace("](docs/", "](")

    text = re.sub(r"<!-- The site shows (\S+) here. -->", included, source[0])
    text = text.replace("](../CHANGELOG.md", "](/changes.md").replace("](CHANGELOG", "](/changes")
    text = re.sub(r"\[([^]]*)\]\([./]*examples/[^)]*\)", r"`\1`", text)
    # A block with a title is a file that the page's examples read.
    source[0] = re.sub(r'```(\w*) title="(.+)"', r"```{code-block} \1\n:caption: \2\n", text)


def _no_inline_types(app, what, name, thing, options, lines):
    """Napoleon would take all before a colon in a field's first line for its type."""
    if lines and lines[0].startswith("Alias for field number"):  # a NamedTuple's own filler
        lines.clear()
    elif what in ("attribute", "property") and lines:
        lines[:0] = ["..", ""]


def setup(app):
    app.connect("autodoc-process-docstring", _no_inline_types, priority=400)
    app.connect("source-read", _for_the_site)
