"""The `keywords` command: lists a source's vocabulary without decoding a photo."""

import os

from tagkin.keywords.vocabulary import Vocabulary, build_vocabulary
from tagkin.photo import ThesaurusEntries
from tagkin.reporting import Reporter
from tagkin.workspace.workspace import Workspace


def get_vocabulary(workspace: Workspace) -> Vocabulary:
    """Return the keywords that are learned, and the reason for excluding each other one."""
    return build_vocabulary(workspace.get_source_collection().photos, workspace.options)


def load_thesaurus(
    path: str | os.PathLike[str] | None, language: str | None, reporter: Reporter
) -> ThesaurusEntries:
    """Read the controlled vocabulary at `path`. Without one, the result is empty."""
    if path is None:
        return ()
    from tagkin.tables.word_lists import read_thesaurus_file

    return read_thesaurus_file(path, language, reporter)
