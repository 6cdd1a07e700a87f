"""One build of the site. This is the only module that knows MkDocs."""

from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from stability.site import assets, maths, pages, widget_html
from stability.site.runtime import ensure_runtime


def add_files(files: Files, config: MkDocsConfig) -> None:
    for address, source in assets.collect(ensure_runtime(), widget_html.names()).items():
        origin: dict[str, Any] = (
            {"abs_src_path": str(source)} if isinstance(source, Path) else {"content": source}
        )
        # Left undecided, MkDocs would drop a name that starts with a dot.
        inclusion = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, address, inclusion=inclusion, **origin))


def expand_markdown(markdown: str, page: Page) -> str:
    return pages.expand(markdown, page.file.src_uri)


def finish_html(html: str, page: Page) -> str:
    """Also notes what the page needs, so that `theme/main.html` loads that and no more."""
    page.meta["widgets"] = pages.widgets_in(html)
    typeset = maths.typeset(html, ensure_runtime())
    page.meta["maths"] = typeset != html
    root = get_relative_url(".", page.url).rstrip("/") + "/"
    return pages.resolve_links(pages.insert_widgets(typeset), root)
