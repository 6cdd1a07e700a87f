"""A page as a reveal.js deck. `---` starts a slide, and a block quote holds its speaker notes."""

import re

_HEADING_ID = re.compile(r'(<h[12]) id="([^"]+)"')
_PERMALINK = re.compile(r'<a class="headerlink".*?</a>')


def as_sections(page: str) -> str:
    return "\n".join(map(_section, re.split(r"<hr ?/?>", _PERMALINK.sub("", page))))


def _section(slide: str) -> str:
    """The slide takes its heading's id, which reveal.js makes its address."""
    heading = _HEADING_ID.search(slide)
    identity = f' id="{heading[2]}"' if heading else ""
    slide = _HEADING_ID.sub(r"\1", slide, count=1)
    slide = slide.replace("<blockquote>", '<aside class="notes">').replace(
        "</blockquote>", "</aside>"
    )
    return f"<section{identity}>{slide}</section>"
