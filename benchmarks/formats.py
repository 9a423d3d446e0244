"""Time each photo format from file to vector, beside a whole decode and the float32 model.

FILES are real camera files. A 24-megapixel JPEG, PNG and two TIFFs are made from a data set photo.
Times are single-thread CPU times. The read counters need Linux.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import rawpy
from common import create_parser, measure_cpu_time
from encoders import write_camera_jpegs
from encoders_stock import build_baseline_siglip2
from PIL import Image

from tagkin.features.neural import create_vision_extractor
from tagkin.filesystem.file_types import RAW_EXTENSIONS
from tagkin.images import compute_fingerprint, read_image

SIZE = 224
# A network share over Wi-Fi: each read call is one round trip, as without a client cache.
LATENCY_MS, MEGABYTES_PER_SECOND = 2, 50


class ReadCost(NamedTuple):
    """`cold_ms` is wall time minus CPU time, and `megabytes` what the disk delivered, when cold."""

    cpu_ms: float
    read_count: int
    megabytes: float
    cold_ms: float

    @property
    def network_ms(self) -> float:
        return self.read_count * LATENCY_MS + 1000 * self.megabytes / MEGABYTES_PER_SECOND


def read_with_tagkin(path: Path) -> Image.Image:
    compute_fingerprint(path)
    return read_image(path, SIZE)


def decode_whole_file(path: Path) -> Image.Image:
    if path.suffix.lower() in RAW_EXTENSIONS:
        with rawpy.imread(str(path)) as raw:
            return Image.fromarray(raw.postprocess(use_camera_wb=True))
    with Image.open(path) as image:
        return image.convert("RGB")


def read_io_counters() -> dict[str, int]:
    lines = Path("/proc/self/io").read_text("ascii").splitlines()
    return {name: int(value) for name, value in (line.split(": ") for line in lines)}


def measure_read(read: Callable[[Path], Image.Image], path: Path, repeats: int) -> ReadCost:
    """Read `path` `repeats` times from the page cache, and once after evicting it."""
    cpu_seconds = [measure_cpu_time(partial(read, path))[0] for _ in range(repeats)]
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before, start_time = read_io_counters(), time.perf_counter()
    cold_cpu_seconds, _ = measure_cpu_time(partial(read, path))
    wall_seconds, after = time.perf_counter() - start_time, read_io_counters()
    return ReadCost(
        1000 * statistics.median([*cpu_seconds, cold_cpu_seconds]),
        after["syscr"] - before["syscr"] - 2,  # Reading the counters takes two calls.
        (after["read_bytes"] - before["read_bytes"]) / 1e6,
        1000 * max(0, wall_seconds - cold_cpu_seconds),
    )


def write_large_files(photo: Path, directory: Path) -> list[Path]:
    (jpeg,) = write_camera_jpegs([photo], directory)
    paths = [jpeg.rename(directory / "24mp.jpg")]
    with Image.open(paths[0]) as image:
        for name, options in (
            ("24mp.png", {"compress_level": 1}),
            ("24mp.tif", {}),
            ("24mp-lzw.tif", {"compression": "tiff_lzw", "tiffinfo": {317: 2}}),
        ):
            paths.append(directory / name)
            image.save(paths[-1], **options)
    return paths


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("files", type=Path, nargs="*", metavar="FILES")
    arguments = parser.parse_args()
    extractor, baseline = create_vision_extractor("siglip2"), build_baseline_siglip2()
    print(
        "file, MB, then tagkin / baseline: decode ms, model ms, ratio, read calls, MB read, "
        "cold-cache wait ms, ratio on a network"
    )
    with tempfile.TemporaryDirectory() as directory:
        photo = min((arguments.data / "coco50/val2017").iterdir())
        for path in [*arguments.files, *write_large_files(photo, Path(directory))]:
            small_image, whole_image = read_with_tagkin(path), decode_whole_file(path)
            own = measure_read(read_with_tagkin, path, repeats=4)
            whole = measure_read(decode_whole_file, path, repeats=0)
            models = (
                partial(extractor.extract_features, [small_image]),
                partial(baseline, whole_image),
            )
            model_times = [[measure_cpu_time(model)[0] for model in models] for _ in range(3)]
            own_model_ms, whole_model_ms = (1000 * min(t) for t in zip(*model_times, strict=True))
            own_ms, whole_ms = own.cpu_ms + own_model_ms, whole.cpu_ms + whole_model_ms
            print(
                f"{path.name:32} {path.stat().st_size / 1e6:5.1f}",
                f"{own.cpu_ms:4.0f} / {whole.cpu_ms:4.0f}",
                f"{own_model_ms:4.0f} / {whole_model_ms:4.0f}",
                f"{whole_ms / own_ms:4.1f}",
                f"{own.read_count:4} / {whole.read_count:4}",
                f"{own.megabytes:5.1f} / {whole.megabytes:5.1f}",
                f"{own.cold_ms:4.0f} / {whole.cold_ms:4.0f}",
                f"{(whole_ms + whole.network_ms) / (own_ms + own.network_ms):4.1f}",
                sep="  |  ",
                flush=True,
            )


if __name__ == "__main__":
    main()
