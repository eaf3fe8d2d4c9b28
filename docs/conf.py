"""Sphinx builds the manual as a site. The pages stay plain Markdown, so the rest is added here."""

import re

from pygments.lexers import TextLexer

import watsapi

project, author, release = "Watsapi", "The Watsapi project", watsapi.__version__
root_doc, html_theme, html_show_copyright = "README", "furo", False
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4
autodoc_member_order = "bysource"


def contents(index):
    """Return the navigation: each section of the index, with the pages of its table."""
    for section in index.split("\n## ")[1:]:
        pages = re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.MULTILINE)
        entries = "\n".join(f"{title} <{page}>" for title, page in pages)
        caption = section.partition("\n")[0]
        yield f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}\n```\n"


def signatures():
    yield "\n## Signatures\n"
    for name in watsapi.__all__:
        is_class = isinstance(getattr(watsapi, name), type)
        directive = "autoclass" if is_class else "autofunction"
        members = "   :members:\n   :undoc-members:\n" * is_class
        members += "   :inherited-members: tuple, Exception, BaseException\n" * is_class
        yield f"\n```{{eval-rst}}\n.. {directive}:: watsapi.{name}\n{members}```\n"


def complete(app, page, source):
    if page == root_doc:
        source[0] += "".join(contents(source[0]))
    elif page == "reference/api":
        source[0] += "".join(signatures())


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", complete)
