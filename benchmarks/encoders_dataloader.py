"""The baseline of `encoders_gpu.py`: SigLIP 2 in transformers, in float32, with a DataLoader."""

import argparse
import multiprocessing
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count
from PIL import Image
from transformers import SiglipImageProcessor, SiglipVisionModel


class PhotoDataset(torch.utils.data.Dataset):
    def __init__(self, directory: Path) -> None:
        self.paths = sorted(directory.iterdir())
        self.processor = SiglipImageProcessor(resample=Image.Resampling.BILINEAR)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        with Image.open(self.paths[index]) as image:
            return self.processor(image.convert("RGB"), return_tensors="pt").pixel_values[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("weights_directory", "photo_directory", "output_path"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    model = SiglipVisionModel.from_pretrained(arguments.weights_directory, dtype=torch.float32)
    model = model.eval().cuda()
    loader = torch.utils.data.DataLoader(
        PhotoDataset(arguments.photo_directory),
        batch_size=32,
        num_workers=cpu_count(),
        pin_memory=True,
        # Forked workers do not import transformers again.
        multiprocessing_context=multiprocessing.get_context("fork"),
    )
    with torch.inference_mode():
        outputs = [model(batch.cuda(non_blocking=True)).pooler_output for batch in loader]
        vectors = torch.nn.functional.normalize(torch.cat(outputs))
    np.save(arguments.output_path, vectors.cpu().numpy())


if __name__ == "__main__":
    main()
