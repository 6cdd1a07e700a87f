"""One build of the site. Only this, `commands.py` and the hooks know MkDocs."""

from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from stability.errors import InputError
from stability.site import assets, maths, pages, slides, widget_html
from stability.site.runtime import ensure_runtime
from stability.widgets.widget import find

COMMENT_KEYS = ("repo", "repo_id", "category", "category_id")


def check(config: MkDocsConfig) -> None:
    comments = config.extra.get("comments")
    if comments and not (isinstance(comments, dict) and all(map(comments.get, COMMENT_KEYS))):
        raise InputError(f"extra.comments in mkdocs.yml needs all of {', '.join(COMMENT_KEYS)}.")


def add_files(files: Files, config: MkDocsConfig) -> None:
    # Left undecided, MkDocs would drop a name that starts with a dot.
    inclusion = InclusionLevel.NOT_IN_NAV
    for address, source in assets.collect(ensure_runtime(), widget_html.names()).items():
        origin: dict[str, Any] = (
            {"abs_src_path": str(source)} if isinstance(source, Path) else {"content": source}
        )
        files.append(File.generated(config, address, inclusion=inclusion, **origin))
    for name in widget_html.names():
        meta = f"title: {name.capitalize()}\ntemplate: bare.html\nsearch: {{exclude: true}}"
        bare = f"---\n{meta}\n---\n{pages.widget(name)}"
        files.append(File.generated(config, f"embed/{name}.md", content=bare, inclusion=inclusion))


def expand_markdown(markdown: str, page: Page, config: MkDocsConfig) -> str:
    addresses = {"site_url": config.site_url or "https://YOUR-SITE/", "repo_url": config.repo_url}
    return pages.expand(markdown, page.file.src_uri, **addresses)


def finish_html(html: str, page: Page) -> str:
    """Also notes what the page uses, so that `overrides/partials/needs.html` loads no more."""
    if page.meta.get("template") == "slides.html":
        html = slides.as_sections(html)
    page.meta["widgets"] = pages.widgets_in(html)
    page.meta["python"] = any(find(name).live for name in page.meta["widgets"])
    typeset = maths.typeset(html, ensure_runtime())
    page.meta["maths"] = typeset != html
    root = get_relative_url(".", page.url).rstrip("/") + "/"
    return pages.resolve_links(pages.insert_widgets(typeset), root)
