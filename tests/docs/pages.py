"""Parses README.md, CHANGELOG.md and docs/ into code blocks, code spans, links and anchors."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    language: str
    code: str


@cache
def _parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def _list_inline_tokens(page):
    return [child for token in _parse_page(page) for child in token.children or ()]


def list_blocks(page):
    """Return the code blocks in order. An indented block is `sh` if it has a command."""
    blocks = []
    for token in _parse_page(page):
        if token.type in ("fence", "code_block"):
            has_command = re.search(r"^(tagkin|python|pip|uv) ", token.content, re.MULTILINE)
            language = token.info or ("sh" if has_command else "text")
            blocks.append(Block(language, token.content))
    return blocks


def list_code_spans(page):
    return [token.content for token in _list_inline_tokens(page) if token.type == "code_inline"]


def list_relative_links(page):
    tokens = _list_inline_tokens(page)
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens)
    return [target for target in targets if target and not re.match("https?:", target)]


def list_anchors(page):
    """Return the anchors that GitHub derives from the headings."""
    tokens = _parse_page(page)
    headings = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
