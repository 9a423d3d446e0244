"""Downloads from the Hugging Face Hub into its standard cache."""

import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tagkin.errors import InputError, ModelError, summarize_error
from tagkin.reporting import Reporter

_METADATA_TIMEOUT_SECONDS = 10


def disable_telemetry() -> None:
    """Opt out of telemetry. Call it before importing huggingface_hub or transformers."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def find_cached_file(repo: str, revision: str, name: str) -> Path | None:
    """Return the path of a model's file in the Hub cache, or None if it is not there."""
    disable_telemetry()
    from huggingface_hub import try_to_load_from_cache

    try:
        cached_path = try_to_load_from_cache(repo, name, revision=revision)
    except ValueError as error:
        raise InputError(
            f"{repo!r} is neither a directory nor a model name, "
            "such as google/vit-base-patch16-224."
        ) from error
    return Path(cached_path) if isinstance(cached_path, str) else None


def fetch_files(
    repo: str, revision: str, filenames: Sequence[str], reporter: Reporter, *, remedy: str
) -> Path:
    """Return the directory that contains `filenames`. No request is sent if all are cached."""
    cached = {name: find_cached_file(repo, revision, name) for name in filenames}
    if missing := [name for name, path in cached.items() if path is None]:
        try:
            return _download_files(repo, revision, missing, reporter)
        # huggingface_hub propagates its HTTP and storage clients' errors, which share no base
        # class.
        except Exception as error:
            raise ModelError(
                f"Cannot download {repo}: {summarize_error(error)}.", remedy=remedy
            ) from error
    return next(path for path in cached.values() if path).parent


def _download_files(repo: str, revision: str, filenames: Sequence[str], reporter: Reporter) -> Path:
    import huggingface_hub as hub

    # Unlike a download, these requests are not retried for minutes when there is no network.
    urls = [hub.hf_hub_url(repo, name, revision=revision) for name in filenames]
    total_bytes = sum(
        hub.get_hf_file_metadata(url, timeout=_METADATA_TIMEOUT_SECONDS).size or 0 for url in urls
    )
    megabytes = round(total_bytes / 1e6)
    if megabytes:
        cache = hub.constants.HF_HUB_CACHE
        reporter.note(f"Downloading {repo} ({megabytes:,} MB) to {cache}. This happens once.")
    with reporter.progress("Downloading (MB)", megabytes or None) as advance:
        for name in filenames:
            path = hub.hf_hub_download(
                repo, name, revision=revision, tqdm_class=_create_progress_class(advance)
            )
    return Path(path).parent


def _create_progress_class(advance: Callable[[int], None]) -> Any:
    """Create a silent tqdm class for one file that reports whole megabytes to `advance`."""
    from tqdm import tqdm

    reported_megabytes = 0

    class ProgressAdapter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            initial = options.get("initial", 0)
            super().__init__(total=options.get("total"), initial=initial, file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            nonlocal reported_megabytes
            self.n += n or 0
            # A file may have two bars (transfer and write); report the maximum of the two.
            if (increment := int(self.n // 1e6) - reported_megabytes) > 0:
                reported_megabytes += increment
                advance(increment)

    return ProgressAdapter
