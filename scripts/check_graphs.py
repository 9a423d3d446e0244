"""Check the three 8-bit graphs against `transformers` in floating point. Needs the extra `torch`.

    python scripts/check_graphs.py ../shared/data/coco50/val2017

The reference uses the models' original preprocessing and tokenizer, so these are checked too.
The exit status is 1 if a mean cosine is under 0.99.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
import torch
import transformers
from PIL import Image

from tagkin.features.neural import SiglipTextEncoder, create_vision_extractor
from tagkin.features.neural.checkpoints import DINOV2, SIGLIP2, Checkpoint
from tagkin.features.neural.text import PROMPT_TEMPLATE

MIN_MEAN_COSINE = 0.99
TEXTS = [
    *("dog", "Sunset", "F-16", "polar bear", "Golden Gate Bridge", "children playing in the snow"),
    *("Hafen", "Straßenbahn", "château", "montaña", "кошка", "猫", "桜", "바다", "صحراء", "🦊"),
    "a very long keyword that goes on and on " * 12,
]


def load_pretrained(auto_class: type, checkpoint: Checkpoint):
    return auto_class.from_pretrained(checkpoint.repo, revision=checkpoint.revision)


def embed_siglip_images(model, images: list[Image.Image]) -> torch.Tensor:
    pixels = load_pretrained(transformers.AutoImageProcessor, SIGLIP2)(images, return_tensors="pt")
    return model.vision_model(**pixels).pooler_output


def embed_siglip_texts(model, texts: list[str]) -> torch.Tensor:
    prompts = [PROMPT_TEMPLATE.format(text.strip()).lower() for text in texts]
    tokens = load_pretrained(transformers.AutoTokenizer, SIGLIP2)(
        prompts, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )
    return model.text_model(input_ids=tokens.input_ids).pooler_output


def embed_dinov2_images(images: list[Image.Image], size: int) -> torch.Tensor:
    pixels = load_pretrained(transformers.AutoImageProcessor, DINOV2)(
        images, size={"height": size, "width": size}, do_center_crop=False, return_tensors="pt"
    )
    tokens = load_pretrained(transformers.AutoModel, DINOV2)(**pixels).last_hidden_state
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a directory of JPEG photos")
    parser.add_argument("--device", default="cpu", help="the device of tagkin's photo encoders")
    arguments = parser.parse_args()
    paths = sorted(arguments.directory.rglob("*.jp*g"))
    if not paths:
        parser.error(f"There is no JPEG in {arguments.directory}.")
    images = [Image.open(path).convert("RGB") for path in paths[:: -(-len(paths) // 50)]]

    transformers.logging.set_verbosity_error()
    siglip = load_pretrained(transformers.AutoModel, SIGLIP2)
    default, fast = (
        create_vision_extractor(n, device=arguments.device) for n in ("siglip2", "fast")
    )
    pairs = {
        "siglip2": (default.extract_features(images), embed_siglip_images(siglip, images)),
        "fast": (fast.extract_features(images), embed_dinov2_images(images, fast.input_size)),
        "text": (SiglipTextEncoder().encode_texts(TEXTS), embed_siglip_texts(siglip, TEXTS)),
    }
    means = []
    for name, (actual, expected) in pairs.items():
        cosines = np.sum(actual * torch.nn.functional.normalize(expected).numpy(), axis=1)
        means.append(cosines.mean())
        print(f"{name:8} n={len(cosines)}  mean {cosines.mean():.4f}  min {cosines.min():.4f}")
    return int(not np.min(means) >= MIN_MEAN_COSINE)


if __name__ == "__main__":
    sys.exit(main())
