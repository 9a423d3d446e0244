"""`Library`, the facade that Python programs, the command line and the web app call."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tagkin.catalog.stores import Stores
from tagkin.features import parse_feature_names
from tagkin.operations import (
    apply,
    audit,
    distances,
    evaluate,
    export,
    keywords,
    learn,
    options,
    related,
    reproduce,
    scan,
    search,
    shoot,
    status,
    undo,
)
from tagkin.operations.map import get_keyword_map, render_map_html, save_map
from tagkin.photo import Collection, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.registry import resolve_location
from tagkin.workspace.extractor_pool import ExtractorPool
from tagkin.workspace.libraries.settings import LibrarySettings
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from threading import Event

    from tagkin.concepts.table import DistanceTable
    from tagkin.keywords.vocabulary import Vocabulary
    from tagkin.maps import KeywordMap
    from tagkin.operations.audit import Audit
    from tagkin.operations.distances.agreement import JcnAgreement, RatingAgreement
    from tagkin.operations.evaluate.scores import Evaluation
    from tagkin.operations.learn import ModelSummary
    from tagkin.operations.related import RelatedKeyword
    from tagkin.operations.reproduce.report import Report
    from tagkin.operations.scan import ScanSummary
    from tagkin.operations.search import SearchResult
    from tagkin.operations.status import LibraryStatus
    from tagkin.operations.suggest import Suggestions
    from tagkin.operations.watch import WatchUpdate
    from tagkin.review import Review
    from tagkin.sinks.results import Outcome, PastApply, Plan, UndoPlan

type StrPath = str | os.PathLike[str]


class Library:
    """A collection of photos and their keywords.

    Create one with `Library.open`. It is a context manager that closes its databases on exit.
    Use it from one thread at a time.
    """

    def __init__(self, workspace: Workspace, settings: LibrarySettings) -> None:
        self._workspace = workspace
        self._settings = settings

    @classmethod
    def open(
        cls,
        source: StrPath,
        *,
        features: str | Iterable[str] | None = None,
        app: str | None = None,
        folder_names: bool | None = None,
        exclude: Iterable[str] | None = None,
        include: Iterable[str] | None = None,
        photo_column: str | None = None,
        keyword_columns: str | Iterable[str] = (),
        image_directory: StrPath | None = None,
        separator: str | None = None,
        level_separator: str | None = None,
        sheet: str | None = None,
        thesaurus: StrPath | None = None,
        thesaurus_language: str | None = None,
        vocabulary: StrPath | None = None,
        device: str = "auto",
        cluster: str | None = None,
        reporter: Reporter | None = None,
    ) -> Self:
        """Open a directory, a table, a COCO file, a photo app's database or a saved model.

        `features` names the feature extractors, and `app` the photo app whose sidecars take
        precedence. `folder_names` adds directory names as keywords. `exclude` removes keywords or
        whole branches from learning, and `include` adds those that are excluded by default.
        For a table, `photo_column` and `keyword_columns` select columns by name or letter,
        `image_directory` is searched for the photos, `separator` and `level_separator` are the
        texts between keywords and between levels, and `sheet` is a worksheet's title.
        `thesaurus` is a word list or a SKOS file whose preferred terms (in `thesaurus_language`)
        replace their synonyms, and are the only keywords that are learned.
        `vocabulary` adds keywords that no photo has: `builtin`, `builtin:de`, `builtin:fr`,
        `builtin:es`, a word list's path, or `none`. A library without keywords uses `builtin`.
        `device` and `cluster` select where photos are encoded. `reporter` receives progress and
        warnings.

        An option that is not given has the value that the library remembers: see
        `remember_options`. The source is not read until a method needs it, except to decide once
        whether it is part of a known library.
        """
        reporter, stores = reporter or Reporter(), Stores.open()
        given_options = {
            "app": app,
            "exclude": None if exclude is None else _to_keyword_tuple(exclude),
            "include": None if include is None else _to_keyword_tuple(include),
            "folder_names": folder_names,
            "vocabulary": None if vocabulary is None else os.fspath(vocabulary),
            "features": None if features is None else parse_feature_names(features),
            "thesaurus": thesaurus and options.to_absolute_path(thesaurus),
            "thesaurus_language": thesaurus_language,
            "photo_column": photo_column,
            "keyword_columns": _to_keyword_tuple(keyword_columns) or None,
            "image_directory": image_directory and options.to_absolute_path(image_directory),
            "separator": separator,
            "level_separator": level_separator,
            "sheet": sheet,
        }
        workspace = Workspace(
            resolve_location(source),
            options=ReadingOptions(app=app),
            requested_features=None,
            extractors=ExtractorPool(stores.features, reporter, device=device, cluster=cluster),
            stores=stores,
            reporter=reporter,
        )
        settings = options.load_settings(workspace, given_options)
        return cls(options.apply_settings(workspace, settings), settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the databases. Garbage collection of the library also closes them."""
        self._workspace.stores.close()

    @property
    def source(self) -> Path:
        """The absolute path of the source."""
        return self._workspace.source

    @property
    def app(self) -> str | None:
        """The photo app given to `open`, else the one stored by the last `apply`."""
        return self._workspace.options.app

    @property
    def root(self) -> Path:
        """The known library that the source is a subdirectory of, or else the source."""
        return self._settings.root

    def read_options(self) -> dict[str, Any]:
        """Return the options that the library remembers, as keyword arguments of `open`."""
        return self._settings.read_options()

    def remember_options(self) -> None:
        """Store the options that were given to `open`, as `review`, `apply` and `watch` do."""
        if self._settings.given:
            options.remember_options(self._workspace, self._settings)

    def forget_options(self, names: Iterable[str] | None = None) -> None:
        """Delete the remembered options `names`, or all. This takes effect at the next `open`."""
        options.forget_options(self._settings, None if names is None else _to_keyword_tuple(names))

    def set_standalone(self, is_standalone: bool = True) -> None:
        """From the next `open`, treat this subdirectory as a library of its own, or as a part."""
        options.set_standalone(self._workspace, is_standalone)

    def refresh(self) -> None:
        """Discard what was read from the source, so that the next call reads it again."""
        self._workspace.refresh()

    def keywords(self) -> Collection:
        """Return the photos with their keywords as read. No photo is decoded."""
        return self._workspace.get_source_collection()

    def vocabulary(self) -> Vocabulary:
        """Return the keywords that are learned, and why others are not. No photo is decoded."""
        return keywords.get_vocabulary(self._workspace)

    def status(self) -> LibraryStatus:
        """Return what is tagged, new, pending and learnable. No photo is decoded."""
        return status.get_status(self._workspace, self._settings)

    def scan(self) -> ScanSummary:
        """Compute and store the feature vectors that are not stored yet."""
        summary = scan.scan_photos(self._workspace)
        options.record_library(self._workspace, self._settings)
        return summary

    def suggest(
        self,
        photos: StrPath | None = None,
        *,
        precision: float | None = None,
        top: int | None = None,
        method: str = "coherent",
        include_tagged: bool = False,
        vocabulary: StrPath | None = None,
        evidence: int = 3,
    ) -> Suggestions:
        """Suggest keywords for the source `photos`, or for this library's untagged photos.

        The result is the largest set of suggestions whose expected precision is at least
        `precision` (default 0.8), or the `top` best keywords of each photo. With both, a photo
        gets at most `top` of the former. `include_tagged` also suggests keywords for tagged photos.
        `vocabulary` overrides that of `open`. `evidence` is the number of tagged photos to cite for
        each suggestion. Without `photos`, a subdirectory of a known library learns from `root`.
        """
        return shoot.suggest_in_library(
            self._workspace,
            self._settings,
            photos,
            precision=precision,
            top=top,
            method=method,
            include_tagged=include_tagged,
            vocabulary=vocabulary,
            evidence=evidence,
        )

    def learn(
        self, path: StrPath, *, vocabulary: StrPath | None = None, exact_context: bool = False
    ) -> ModelSummary:
        """Fit a model and save it to `path`, which `Library.open` accepts as a source.

        `vocabulary` overrides that of `open`. The model holds dates and coordinates rounded to
        about 10 km, or with `exact_context` the tagged photos' exact times and coordinates.
        """
        summary = learn.save_model(
            self._workspace, path, vocabulary=vocabulary, exact_context=exact_context
        )
        options.record_library(self._workspace, self._settings)
        return summary

    def evaluate(
        self,
        test: StrPath | None = None,
        *,
        method: str = "coherent",
        against: str | None = None,
        top: int | None = None,
        precision: float | None = None,
        seed: int = 0,
    ) -> Evaluation:
        """Score `method` on the source `test`, or on held-out shoots of this library.

        Each photo gets its `top` best keywords (default 5), or those selected at `precision`.
        `against` names a second method to compare with. `seed` selects the held-out shoots and
        the methods' random choices. What is fitted is cached, so a repeat does not fit again.
        """
        return evaluate.evaluate_method(
            self._workspace,
            test,
            method=method,
            against=against,
            top=top,
            precision=precision,
            seed=seed,
        )

    def distances(
        self, method: str | None = None, *, preset: str | None = None, **settings: Any
    ) -> DistanceTable:
        """Return the distances between all keywords that have at least five photos.

        `method` is `fused` (the default), `visual`, `adaptive`, `average` or `jcn`. `settings` are
        the parameters `beta`, `epsilon`, `n_codes` and `prior` of `ConceptDistance`.
        `preset="paper"` selects `adaptive` with the paper's values for these parameters.
        """
        return distances.compute_distances(self._workspace, method, preset=preset, **settings)

    def evaluate_distances(
        self, against: StrPath = "jcn", method: str | None = None, **settings: Any
    ) -> JcnAgreement | RatingAgreement:
        """Score `distances(method, **settings)` against `"jcn"` or a file of word-pair ratings."""
        return distances.evaluate_distances(self._workspace, against, method, **settings)

    def reproduce_mei(
        self, path: StrPath | None = None, *, test: StrPath | None = None, seeds: int = 3
    ) -> Report:
        """Run Experiments I and II of Mei et al. with `seeds` seeds. This takes minutes.

        The test photos are the source `test`, or a random tenth. The default features are color
        moments. With `path`, an HTML report is written there, and its CSV files beside it.
        """
        return reproduce.reproduce_mei(self._workspace, path, test=test, seed_count=seeds)

    def reproduce_nakamura(
        self, path: StrPath | None = None, *, ratings: StrPath | None = None, seeds: int = 3
    ) -> Report:
        """Compute Figures 2 and 3 of Nakamura and Babaguchi, and Table 1 from the file `ratings`.

        The default features are the paper's four. `path` and `seeds` are as in `reproduce_mei`.
        """
        return reproduce.reproduce_nakamura(
            self._workspace, path, ratings=ratings, seed_count=seeds
        )

    def related(
        self, keyword: str, *, top: int = 10, method: str = "fused"
    ) -> list[RelatedKeyword]:
        """Return the `top` keywords nearest to `keyword`, by ascending distance.

        `keyword` is a full path or its last level.
        """
        return related.find_related_keywords(self._workspace, keyword, top=top, method=method)

    def search(
        self,
        query: StrPath | Iterable[str],
        *,
        without: str | Iterable[str] = (),
        limit: int | None = None,
    ) -> SearchResult:
        """Return the photos that match every term of `query` and none of `without`.

        `query` is text such as `beach sunset -people`, a list of terms, or the path of a photo.
        Tagged matches come first. With `limit=None` the result holds all tagged and plausible
        matches; otherwise it holds the `limit` best, whatever their scores.
        """
        return search.search_photos(self._workspace, query, without=without, limit=limit)

    def audit(
        self, *, limit: int | None = None, test: StrPath | None = None, duplicates: bool = True
    ) -> Audit:
        """Return keywords that are probably wrong, probably missing or synonyms, and duplicates.

        With `limit=None` the result holds all duplicates, and the other findings that score at
        least 0.25: up to 50 of each kind, or all wrong labels of single-label data. Otherwise it
        holds the `limit` best of each kind. Keywords that were accepted or rejected in a review
        are not reported. `test` is a source in which to look for leaked photos. With a
        thesaurus, `outside` holds the keywords that have no preferred term.
        """
        return audit.audit_source(self._workspace, limit=limit, test=test, duplicates=duplicates)

    def map(self, *, method: str = "fused") -> KeywordMap:
        """Lay out and cluster the keywords that have at least five photos, by `distances`."""
        return get_keyword_map(self._workspace, method=method)

    def map_html(self, *, method: str = "fused", samples: int = 4) -> str:
        """Return the map as a self-contained page, with up to `samples` thumbnails per keyword."""
        return render_map_html(self._workspace, method=method, samples=samples)

    def save_map(
        self, path: StrPath, *, kind: str = "map", method: str = "fused", samples: int = 4
    ) -> KeywordMap:
        """Write the map to `path`, in the format that its suffix selects.

        `.html` is the page, `.graphml` a graph, and `.txt` a keyword hierarchy for Lightroom.
        `.png` and `.svg` are a figure, whose `kind` is `map`, `dendrogram` or `heatmap`.
        """
        return save_map(self._workspace, path, kind=kind, method=method, samples=samples)

    def review(self, photos: StrPath | None = None, *, incremental: bool = False) -> Review:
        """Start a review, which scans and fits in the background. Close it, or use `with`.

        With the directory `photos`, it suggests for and writes to only those photos. With
        `incremental`, its methods work on the photos scanned so far instead of waiting.
        """
        from tagkin.review import Review

        workspace = shoot.prepare_review(self._workspace, self._settings, photos)
        return Review(workspace, incremental=incremental)

    def plan_apply(
        self,
        photos: StrPath | None = None,
        *,
        table: StrPath | None = None,
        precision: float | None = None,
        top: int | None = None,
        include_tagged: bool = False,
        method: str = "coherent",
        app: str | None = None,
        embed: bool = False,
    ) -> Plan:
        """Preview writing the review's decisions, a `table`, or the suggestions at `precision`.

        `precision` calls `suggest` with `top`, `include_tagged` and `method`, and marks them as
        unconfirmed. `app` is the photo app that will read them. `embed` writes into JPEG, PNG,
        TIFF and DNG files. With the directory `photos`, the plan changes only those photos.
        Nothing is written until the plan is passed to `apply`.
        """
        return apply.plan_apply(
            shoot.select_workspace(self._workspace, self._settings, photos),
            table=table,
            precision=precision,
            top=top,
            include_tagged=include_tagged or None not in (photos, precision),
            method=method,
            app=app,
            embed=embed,
        )

    def apply(self, plan: Plan) -> Outcome:
        """Write the changes that `plan` lists, and no others. Remember its app and the options."""
        options.remember_options(self._workspace, self._settings, plan.app)
        return apply.apply_plan(self._workspace, plan)

    def watch(
        self,
        *,
        apply: bool = False,
        precision: float | None = None,
        embed: bool = False,
        debounce: float = 2.0,
        interval: float = 600.0,
        stop: Event | None = None,
    ) -> Iterator[WatchUpdate]:
        """Scan new photos as they arrive, and yield an update for each batch until `stop` is set.

        With `apply`, their suggestions at `precision` are written as unconfirmed, once for each
        photo. A photo counts as copied when it is unchanged for `debounce` seconds. The library is
        also checked every `interval` seconds. Nothing happens unless the result is iterated.
        """
        from tagkin.operations.watch import WatchOptions, watch_library

        watch_options = WatchOptions(apply, precision, embed, debounce, interval)
        return watch_library(self._workspace, self._settings, watch_options, stop)

    def list_applies(self) -> list[PastApply]:
        """Return the applies that can be undone in this directory, latest first."""
        return undo.list_applies(self._workspace)

    def plan_undo(self, run: int | None = None) -> UndoPlan:
        """Preview reverting the latest `apply` in this directory, or the one with the id `run`."""
        return undo.plan_undo(self._workspace, run)

    def undo(self, plan: UndoPlan) -> Outcome:
        """Restore each file's previous bytes, or its previous keywords if it was edited since."""
        return undo.apply_undo(self._workspace, plan)

    def export(
        self,
        path: StrPath,
        *,
        format: str | None = None,
        overwrite: bool = False,
        unconfirmed: bool = False,
        table: StrPath | None = None,
        link: bool = False,
    ) -> int:
        """Write the keywords, with decisions applied, to `path` and return the number of photos.

        `format` is `csv`, `jsonl`, `coco`, `huggingface`, `txt` for a directory of tag files, or
        `classes` for class directories of copies, or with `link` of symbolic links. `table` is a
        file of suggestions or audit actions to apply first. Private and excluded keywords are
        omitted, and so are unconfirmed ones unless `unconfirmed` is true. An existing file is
        replaced only if `overwrite` is true.

        For a CSV or XLSX source, the format `source` is a copy of that file in which only keyword
        cells differ. It is the default for an `.xlsx` path, and with `table` for a `.csv` path.
        """
        return export.export_keywords(
            self._workspace,
            path,
            format=format,
            overwrite=overwrite,
            unconfirmed=unconfirmed,
            table=table,
            link=link,
        )


def _to_keyword_tuple(value: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (value,) if isinstance(value, str) else value))
