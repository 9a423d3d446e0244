"""Read and write tag files: one text file per photo, as used by training and tagging tools."""

import os
import re
from collections.abc import Sequence

from tagkin.errors import InputError
from tagkin.keywords.delimited import QUOTED_PATTERN, quote_keyword, split_keywords

MAX_TAG_FILE_BYTES = 2**20

_NEEDS_QUOTES = re.compile(r'[,;"\r\n\ufeff]')
# A YOLO label file has the same name as a tag file: each line is a class id and a box.
_YOLO_BOX = re.compile(r"\d+(?: +[-+.\de]+){4,}")
# A tag such as `;d`, `;)` or `;_;` in a list with commas or line breaks.
_EMOTICON = re.compile(r"(?<![^,\r\n]) *[^\w\s,;]?;(?:[^\w\s,]|[\w]|_;) *(?![^,\r\n])")


def format_tag_file(keywords: Sequence[str]) -> str:
    """Return the content of a tag file: one line of comma-separated keywords."""
    fields = (
        quote_keyword(keyword) if _NEEDS_QUOTES.search(keyword) or not _is_tag(keyword) else keyword
        for keyword in keywords
    )
    return ", ".join(fields) + "\n"


def read_tag_file(path: str) -> list[str]:
    """Return the file's tags. The message of an `InputError` has the cause but not the path."""
    if os.path.getsize(path) > MAX_TAG_FILE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TAG_FILE_BYTES // 2**20} MiB for tag files")
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return parse_tags(file.read())
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from error


def parse_tags(text: str) -> list[str]:
    """Split `text` at semicolons if they join tags, else at commas or else only at line breaks.

    Commas are separators if every line has one; the last of several lines is exempt.
    """
    unquoted = re.sub(QUOTED_PATTERN, "q", text)
    lines = split_keywords(unquoted, "\r\n")
    if _is_joined_by_semicolons(unquoted):
        separators = ";\r\n"
    elif all("," in line for line in lines[:-1] or lines):
        separators = ",\r\n"
    else:
        separators = "\r\n"
    if not all(map(_is_tag, split_keywords(unquoted, separators))):
        raise InputError("it holds a caption, notes or boxes rather than tags")
    return split_keywords(text, separators)


def _is_joined_by_semicolons(text: str) -> bool:
    """Return False if the semicolons are inside tags, such as `;d` or `steins;gate`."""
    text = _EMOTICON.sub("e", text)
    if ";" not in text:
        return False
    if re.search(r";(?:\s|$)", text) or text.count(",") <= text.count(";"):
        return True
    return not text.islower() and all(part.count(",") < 2 for part in text.split(";"))


def _is_tag(text: str) -> bool:
    n_words = max(len(level.split()) for level in text.split("|"))
    is_sentence = n_words > 7 or (n_words > 3 and text.endswith((".", "!", "?")))
    return not (is_sentence or "\0" in text or _YOLO_BOX.fullmatch(text))
