"""Time `tagkin scan` on a GPU against transformers in float32 with a DataLoader on all cores.

Times are the wall time of a whole process, from start-up to stored vectors. It requires the extra
`torch`, and an NVIDIA GPU for the baseline.
"""

import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import create_parser
from encoders import write_camera_jpegs
from joblib import cpu_count
from processes import measure_command

from tagkin.catalog.features import FeatureStore
from tagkin.features import create_extractor
from tagkin.features.neural.checkpoints import SIGLIP2
from tagkin.reporting import Reporter

BASELINE_SCRIPT = Path(__file__).with_name("encoders_dataloader.py")
QUANTIZATION_TABLE_HEADER = b"\xff\xdb\x00\x43\x00"


def write_random_checkpoint(models_directory: Path) -> None:
    """Write SigLIP 2's image tower with random weights, and select it with TAGKIN_MODELS."""
    import transformers

    directory = models_directory / SIGLIP2.repo.partition("/")[2]
    transformers.set_seed(0)
    config = transformers.SiglipConfig(text_config={"num_hidden_layers": 1})
    transformers.SiglipModel(config).save_pretrained(directory)
    (directory / "tokenizer.json").touch()
    os.environ["TAGKIN_MODELS"] = str(models_directory)


def write_distinct_copies(originals: list[Path], directory: Path, n_photos: int) -> None:
    """Give each copy its own fingerprint, by changing two of its high-frequency quantizers."""
    directory.mkdir()

    def write_copy(index: int) -> None:
        copy_index, original_index = divmod(index, len(originals))
        data = bytearray(originals[original_index].read_bytes())
        table_end = data.index(QUANTIZATION_TABLE_HEADER) + len(QUANTIZATION_TABLE_HEADER) + 64
        data[table_end - 2 : table_end] = [1 + digit for digit in divmod(copy_index, 64)]
        (directory / f"{index:06}.jpg").write_bytes(data)

    with ThreadPoolExecutor(cpu_count()) as executor:
        list(executor.map(write_copy, range(n_photos)))


def load_stored_vectors(photo_directory: Path) -> np.ndarray:
    """Return the vectors that a scan stored, in the order of the file names."""
    store = FeatureStore()
    records = store.get_files([str(path) for path in sorted(photo_directory.iterdir())])
    appearances = [record.appearance for record in records]
    assert len(set(appearances)) == len(appearances)
    return store.get_vectors(create_extractor("siglip2").version, appearances)


def compare_scans(photo_directory: Path, devices: list[str], n_photos: int) -> None:
    vectors_path = photo_directory.with_suffix(".npy")
    weights_directory = SIGLIP2.resolve_directory(Reporter())
    baseline_seconds = measure_command(
        sys.executable, BASELINE_SCRIPT, weights_directory, photo_directory, vectors_path
    ).seconds
    print(f"  transformers   {baseline_seconds:5.1f} s {n_photos / baseline_seconds:5.0f} photos/s")
    for device in devices:
        os.environ["TAGKIN_HOME"] = f"{photo_directory}-{device}"
        seconds = measure_command(
            sys.executable, "-m", "tagkin", "scan", photo_directory, "--device", device
        ).seconds
        cosines = (load_stored_vectors(photo_directory) * np.load(vectors_path)).sum(axis=1)
        print(
            f"  --device {device:5} {seconds:5.1f} s {n_photos / seconds:5.0f} photos/s  "
            f"{baseline_seconds / seconds:.2f} times  "
            f"cosine: mean {cosines.mean():.5f}, minimum {cosines.min():.5f}",
            flush=True,
        )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--devices", nargs="+", default=["auto", "gpu", "cuda", "cpu"])
    parser.add_argument("--photos", type=int, default=4000)
    parser.add_argument("--random-weights", action="store_true", help="download no model")
    arguments = parser.parse_args()
    small = sorted((arguments.data / "coco50/val2017").iterdir())[:12]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if arguments.random_weights:
            write_random_checkpoint(directory / "models")
        for label, originals in ("camera", write_camera_jpegs(small, directory)), ("small", small):
            megabytes = statistics.mean(path.stat().st_size for path in originals) / 1e6
            print(f"{arguments.photos} {label} JPEGs of {megabytes:.1f} MB, {cpu_count()} cores")
            write_distinct_copies(originals, directory / label, arguments.photos)
            compare_scans(directory / label, arguments.devices, arguments.photos)


if __name__ == "__main__":
    main()
