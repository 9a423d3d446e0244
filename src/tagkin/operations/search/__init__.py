"""The `search` command: ranks photos by keywords, free text or an example photo."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.operations.search.results import SearchHit, SearchResult
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.operations.search.indexing import LibraryIndex

__all__ = ["SearchHit", "SearchResult", "search_photos"]


def search_photos(
    workspace: Workspace,
    query: str | os.PathLike[str] | Iterable[str],
    *,
    without: str | Iterable[str] = (),
    limit: int | None = None,
    library_index: LibraryIndex | None = None,
) -> SearchResult:
    """Return the photos that match every term of `query` and none of `without`.

    `library_index` defaults to the current index of `workspace`.
    """
    from tagkin.operations.search.executor import QueryExecutor
    from tagkin.operations.search.indexing import get_library_index

    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}.")
    excluded = [without] if isinstance(without, str) else list(without)
    if not isinstance(query, str | os.PathLike):
        query = list(query)
    if not (query.strip() if isinstance(query, str) else query):
        raise InputError("The query is empty.", remedy="Give keywords, other words or a photo.")
    library_index = library_index or get_library_index(workspace)
    return QueryExecutor(workspace, library_index, query, excluded).run(limit)
