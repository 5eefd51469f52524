"""A Sphinx extension that fits Jupyter Book to this book."""

import html
import inspect
import os
import re
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from pybtex.database import parse_file
from sphinx import addnodes
from sphinx.application import Sphinx

import rfnotes
from rfnotes.book.downloads import plain_notebook
from rfnotes.book.launch import launch_links
from rfnotes.display.indices import with_indices

_CAPTION = re.compile(r"Figure \d+\.")
_PUNCTUATION = re.compile(r"[.,;:?)]+")
_API_MARKER = re.compile(r"^<!-- api: (\w+) -->$", re.MULTILINE)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _prepare)
    app.connect("source-read", _list_api)
    app.connect("autodoc-skip-member", _skip_foreign_member)
    app.connect("doctree-read", _mark_captions)
    app.connect("doctree-read", _bind_punctuation)
    app.connect("doctree-resolved", _set_indices)
    app.connect("html-page-context", _add_launch_links, priority=502)  # after the theme's buttons
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _write_plain_notebooks)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _prepare(app: Sphinx) -> None:
    os.environ["RFNOTES_MODE"] = "site"  # the kernels inherit it, and explore draws every frame
    _links(app, "index")  # refuse a malformed address before the chapters run, not after
    root = Path(app.srcdir)
    if (root / "chapters" / "teaching.md").exists():
        from rfnotes.course.export import write_downloads

        write_downloads(root)


def _list_api(app: Sphinx, docname: str, source: list[str]) -> None:
    """Replace a line ``<!-- api: models -->`` by the public classes and functions of that layer."""

    def entries(marker: re.Match[str]) -> str:
        lines = [".. currentmodule:: rfnotes"]
        for name in rfnotes.__all__:
            item = getattr(rfnotes, name)
            if not callable(item) or not item.__module__.startswith(f"rfnotes.{marker[1]}."):
                continue
            if inspect.isclass(item):
                lines.append(f".. autoclass:: {name}\n   :members:\n   :inherited-members:")
            else:
                lines.append(f".. autofunction:: {name}")
        return "```{eval-rst}\n" + "\n\n".join(lines) + "\n```"

    source[0] = _API_MARKER.sub(entries, source[0])


def _skip_foreign_member(
    app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any
) -> bool:
    """What a class gets from scikit-learn or Python is documented there."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return skip or not str(getattr(function, "__module__", "")).startswith("rfnotes")


def _mark_captions(app: Sphinx, doctree: nodes.document) -> None:
    """A paragraph that opens with **Figure N.** is a caption."""
    for strong in doctree.findall(nodes.strong):
        paragraph = strong.parent
        if _CAPTION.fullmatch(strong.astext()) and paragraph.astext().startswith(strong.astext()):
            paragraph["classes"].append("rf-caption")


def _bind_punctuation(app: Sphinx, doctree: nodes.document) -> None:
    """A browser would break the line between a formula and the full stop that follows it."""
    for formula in list(doctree.findall(nodes.math)):
        parent = formula.parent
        after = parent.index(formula) + 1
        text = parent[after] if after < len(parent) else None
        if isinstance(text, nodes.Text) and (marks := _PUNCTUATION.match(text)):
            bound = nodes.inline("", "", formula, nodes.Text(marks[0]), classes=["rf-unbroken"])
            parent[after - 1 : after + 1] = [bound, nodes.Text(text[marks.end() :])]


def _set_indices(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Docstrings write their formulas in plain text, which help() can show."""
    for entry in doctree.findall(addnodes.desc_content):
        for text in list(entry.findall(nodes.Text)):
            is_prose = isinstance(text.parent, nodes.paragraph)
            if is_prose and (markup := with_indices(text.astext())) != html.escape(text.astext()):
                text.parent.replace(text, nodes.raw("", markup, format="html"))


def _links(app: Sphinx, page: str) -> dict[str, str]:
    options = app.config.html_theme_options
    repository = options.get("repository_url") or ""
    return launch_links(repository, options["repository_branch"], f"{page}.ipynb")


def _add_launch_links(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    """The theme's own Colab button would open the MyST source, with no rfnotes installed."""
    if Path(app.srcdir, f"{page}.ipynb").exists() and (links := _links(app, page)):
        buttons = [
            {
                "type": "link",
                "text": name,
                "tooltip": f"Run on {name}",
                "icon": "fas fa-play",
                "url": url,
            }
            for name, url in links.items()
        ]
        group = {"type": "group", "tooltip": "Run this chapter", "icon": "fas fa-rocket"}
        context["header_buttons"].insert(0, {**group, "label": "launch", "buttons": buttons})


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    """The theme loads Thebe though it is switched off, and its scripts throw an error."""

    def is_thebe(asset: Any) -> bool:
        return "thebe" in f"{asset.filename} {asset.attributes.get('body', '')}".lower()

    for kind in ("script_files", "css_files"):
        context[kind][:] = [asset for asset in context[kind] if not is_thebe(asset)]


def _write_plain_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Replace the notebooks behind the theme's download button by ones for any Jupyter."""
    if error or app.builder.format != "html":
        return
    names = {}
    for kinds in app.env.toc_fignumbers.values():
        for kind, numbers in kinds.items():
            for label, parts in numbers.items():
                number = ".".join(map(str, parts))
                name = f"({number})" if kind == "displaymath" else f"{kind.title()} {number}"
                names[label.removeprefix("equation-")] = name
    works = parse_file(Path(app.srcdir, app.config.bibtex_bibfiles[0]), encoding="utf-8").entries
    repository = app.config.html_theme_options.get("repository_url", "")
    for page in app.env.found_docs:
        if (source := Path(app.srcdir, f"{page}.ipynb")).exists():
            notebook = plain_notebook(nbformat.read(source, as_version=4), names, works, repository)
            nbformat.write(notebook, Path(app.outdir, "_sources", f"{page}.ipynb"))
