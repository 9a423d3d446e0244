"""Time the encoders against their baselines, from file to vector, in single-thread CPU time."""

import os
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import create_parser, measure_cpu_time
from encoders_stock import Encoder, build_baseline_clip, build_baseline_siglip2
from PIL import Image
from processes import TAGKIN, measure_command

from tagkin.features.extractor import Extractor
from tagkin.features.neural import SiglipTextEncoder, create_vision_extractor
from tagkin.images import compute_fingerprint, read_image
from tagkin.reporting import Reporter

CAMERA_SIZE = (6000, 4000)


def run_tagkin(extractor: Extractor, path: Path) -> None:
    compute_fingerprint(path)
    extractor.extract_features([read_image(path, max(extractor.input_size, 224))])


def run_baseline(encoder: Encoder, path: Path) -> None:
    with Image.open(path) as image:
        encoder(image.convert("RGB"))


def write_camera_jpegs(photos: list[Path], directory: Path) -> list[Path]:
    """Upscale to 24 megapixels and add noise to reach a camera's file size, without previews."""
    noise = np.random.default_rng(0).integers(0, 13, (*CAMERA_SIZE[::-1], 1), np.uint8)
    for photo in photos:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize(CAMERA_SIZE))
        Image.fromarray(np.minimum(pixels, 243) + noise).save(directory / photo.name, quality=92)
    return [directory / photo.name for photo in photos]


def compare_times(name: str, paths: list[Path], *pipelines: Callable[[Path], None]) -> None:
    """Interleave the pipelines, so that changes in system load affect both equally."""
    times = [
        [measure_cpu_time(partial(pipeline, path))[0] for pipeline in pipelines]
        for path in paths[:2] + paths
    ]
    tagkin_ms, baseline_ms = (
        1000 * statistics.median(pipeline) for pipeline in zip(*times[2:], strict=True)
    )
    timings = f"{tagkin_ms:6.1f} ms  baseline {baseline_ms:6.1f} ms"
    print(f"{name:44} {timings}  {baseline_ms / tagkin_ms:.2f} times", flush=True)


def time_text_encoder() -> None:
    encoder, texts = SiglipTextEncoder(), [f"keyword {number}" for number in range(50)]
    encoder.load_model(Reporter())
    load_seconds = measure_cpu_time(lambda: SiglipTextEncoder().load_model(Reporter()))[0]
    seconds_per_text = measure_cpu_time(lambda: encoder.encode_texts(texts))[0] / len(texts)
    print(f"text tower: {load_seconds:.1f} s to load, {1000 * seconds_per_text:.0f} ms per keyword")


def measure_scans(photos: list[Path], directory: Path) -> None:
    """Measure `tagkin scan` in an empty home: first building the graph, then loading it."""
    os.environ["TAGKIN_HOME"] = str(directory / "home")
    for name, subset in (("first", photos[:1]), ("later", photos[1:])):
        table = directory / f"{name}.csv"
        table.write_text("\n".join(["photo", *map(str, subset)]), encoding="utf-8")
        cost = measure_command(TAGKIN, "scan", table)
        print(
            f"{name} scan, {len(subset)} large: {cost.cpu_seconds:.1f} s, {cost.mebibytes:.0f} MiB"
        )


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    small = sorted((arguments.data / "corel5k/images").rglob("*.jpeg"))[::100]
    default, fast = (
        partial(run_tagkin, create_vision_extractor(name)) for name in ("siglip2", "fast")
    )
    siglip = partial(run_baseline, build_baseline_siglip2())
    compare_times("siglip2, small photos, versus float32", small, default, siglip)
    compare_times(
        "fast, small photos, versus CLIP ViT-B/32",
        small,
        fast,
        partial(run_baseline, build_baseline_clip()),
    )
    with tempfile.TemporaryDirectory() as directory:
        large = write_camera_jpegs(
            sorted((arguments.data / "coco50/val2017").iterdir())[:5], Path(directory)
        )
        megabytes = statistics.mean(path.stat().st_size for path in large) / 1e6
        compare_times(f"siglip2, 24 megapixels ({megabytes:.1f} MB)", large * 3, default, siglip)
        time_text_encoder()
        measure_scans(large, Path(directory))


if __name__ == "__main__":
    main()
