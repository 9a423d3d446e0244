"""Builds and caches a workspace's search index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tagkin.catalog.results import Arrays
from tagkin.concepts.search.index import SearchIndex
from tagkin.concepts.table import decode_json_array, encode_json_array
from tagkin.decisions.resolver import Decision
from tagkin.keywords import get_ancestors
from tagkin.photo import Photo
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from tagkin.annotate.keyword_model import Block
    from tagkin.keywords.index import KeywordIndex
    from tagkin.learning.fitted_model import FittedModel
    from tagkin.workspace.photo_set import PhotoSet

_RELATED_KEYWORD_COUNT = 8
_PHOTOS_PER_READ = 20_000


@dataclass(frozen=True, eq=False)
class LibraryIndex:
    """Column `j` of `index` is `keywords[j]`, and row `i` is the photo `paths[i]`.

    The model's keywords come first, then all others, such as names, dates and parents. `photos`
    and `model` are those that the index was built with, or None for the workspace's current ones.
    """

    index: SearchIndex
    keywords: list[str]
    paths: list[str]
    photos: PhotoSet | None = None
    model: FittedModel | None = None


def get_library_index(workspace: Workspace) -> LibraryIndex:
    """Return the index. If the cache is current, this reads one file and no feature vector."""
    arrays = workspace.get_or_compute(
        "search",
        workspace.compute_state_key(),
        lambda: _build_index_arrays(workspace),
        variant=workspace.features,
    )
    photos = workspace.collection.photos
    paths = [photos[position].path for position in arrays["positions"].tolist()]
    return LibraryIndex(
        SearchIndex.from_arrays(arrays), decode_json_array(arrays["keywords"]), paths
    )


def get_pinned_index(workspace: Workspace) -> LibraryIndex:
    """Return the index with its photos and model, so that it stays usable after decisions."""
    from tagkin.learning.fitted_model import get_model

    photos = workspace.get_photo_set()
    model = get_model(workspace) if photos.is_tagged.any() else None
    return replace(get_library_index(workspace), photos=photos, model=model)


def replace_photos(
    library_index: LibraryIndex,
    rows: Sequence[int],
    photos: Sequence[Photo],
    verdicts: Sequence[Sequence[Decision]],
) -> LibraryIndex:
    """Return `library_index` with the keywords and `verdicts` of `photos` at `rows`.

    The probabilities stay those of its model.
    """
    from tagkin.keywords.index import KeywordIndex

    keyword_index, statuses = _build_statuses(
        KeywordIndex(library_index.keywords), photos, verdicts
    )
    index = library_index.index.replace_statuses(
        np.array(rows, np.intp), statuses, len(library_index.paths)
    )
    return replace(library_index, index=index, keywords=keyword_index.keywords)


def _build_statuses(
    keyword_index: KeywordIndex, photos: Sequence[Photo], verdicts: Sequence[Sequence[Decision]]
) -> tuple[KeywordIndex, csr_array]:
    """Return `keyword_index` with all keywords of `photos`, and a row of `TagStatus` for each."""
    used = dict.fromkeys(word for photo in photos for word in photo.keywords + photo.people)
    keyword_index = keyword_index.with_keywords(used)
    keyword_index = keyword_index.with_keywords(
        chain.from_iterable(map(get_ancestors, keyword_index.keywords))
    )
    present = keyword_index.to_matrix_with_ancestors(p.keywords + p.people for p in photos)
    confirmed = keyword_index.to_matrix_with_ancestors([*p.confirmed, *p.people] for p in photos)
    rejected = keyword_index.to_matrix(
        [decision.keyword for decision in decisions if not decision.accepted]
        for decisions in verdicts
    )
    return keyword_index, present + confirmed - (rejected > present).astype(np.int8)


def _build_index_arrays(workspace: Workspace) -> Arrays:
    from tagkin.keywords.index import KeywordIndex
    from tagkin.learning.fitted_model import get_model

    photos = workspace.get_photo_set()
    keyword_index = KeywordIndex([])
    blocks: Iterable[Block] = ()
    if photos.is_tagged.any():
        model = get_model(workspace)
        keyword_index, blocks = model.keyword_index, _predict_blocks(workspace, model)
    keyword_index, statuses = _build_statuses(keyword_index, photos.photos, photos.decisions)
    index = SearchIndex.build(statuses, blocks, *_get_related_keywords(workspace, keyword_index))
    readable = set(photos.paths)
    positions = [i for i, photo in enumerate(workspace.collection.photos) if photo.path in readable]
    return index.to_arrays() | {
        "keywords": encode_json_array(keyword_index.keywords),
        "positions": np.array(positions, np.int32),
    }


def _predict_blocks(workspace: Workspace, model: FittedModel) -> Iterator[Block]:
    """Yield every photo's probabilities from its features alone.

    Unlike a suggestion, a search must not lower them for a photo that has many keywords.
    """
    photos, training = workspace.get_photo_set(), model.training
    assert training is not None
    with workspace.reporter.progress("Indexing photos", len(photos)) as advance:
        for block_rows, block in model.predict_held_out():
            yield training.rows[block_rows], block
            advance(len(block_rows))
        for rows in split_rows(np.flatnonzero(~photos.is_tagged)):
            X, context = photos.load_vectors(rows), model.build_context(photos, rows)
            for block_rows, block in model.keyword_model.predict_blocks(
                X, context, use_batch_prior=False
            ):
                yield rows[block_rows], block
                advance(len(block_rows))


def split_rows(rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Yield `rows` in batches that bound the memory of their feature vectors."""
    return (rows[i : i + _PHOTOS_PER_READ] for i in range(0, len(rows), _PHOTOS_PER_READ))


def _get_related_keywords(
    workspace: Workspace, keyword_index: KeywordIndex
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    from tagkin.operations.distances.cache import get_neighbor_table

    related = np.full((len(keyword_index), _RELATED_KEYWORD_COUNT), -1, np.int32)
    distances = np.ones(related.shape, np.float32)
    if workspace.get_photo_set().is_tagged.any():
        neighbors = get_neighbor_table(workspace)
        neighbor_columns = np.array(
            [keyword_index.get_index(keyword) for keyword in neighbors.keywords], np.intp
        )
        width = min(_RELATED_KEYWORD_COUNT, neighbors.rows.shape[1])
        related[neighbor_columns, :width] = neighbor_columns[neighbors.rows[:, :width]]
        distances[neighbor_columns, :width] = neighbors.distances[:, :width]
    return related, distances
