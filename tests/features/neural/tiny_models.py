"""Small checkpoints with random weights, and NumPy reference implementations of the models."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

WIDTH, N_HEADS, N_LAYERS, N_TOKENS = 64, 4, 7, 16
WORDS = ["<pad>", "<eos>", "<unk>", "a", "photo", "of", ".", "dog", "cat", "château"]
SIZES = {"num_attention_heads": N_HEADS, "num_hidden_layers": N_LAYERS, "hidden_size": WIDTH}
SIGLIP_PROJECTIONS = ["self_attn." + c + "_proj" for c in ("q", "k", "v", "out")]
DINOV2_PROJECTIONS = [f"attention.attention.{c}" for c in ("query", "key", "value")]
DINOV2_PROJECTIONS.append("attention.output.dense")


class RandomTensors(dict):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def add_random(self, name, *shape, scale=0.3, mean=0.0):
        self[name] = (mean + scale * self.rng.standard_normal(shape)).astype(np.float32)

    def add_linear(self, name, *shape):
        shape = shape or (WIDTH, WIDTH)
        self.add_random(f"{name}.weight", *shape, scale=np.prod(shape[1:]) ** -0.5)
        self.add_random(f"{name}.bias", shape[0])

    def add_norm(self, name):
        self.add_random(f"{name}.weight", WIDTH, mean=1)
        self.add_random(f"{name}.bias", WIDTH)

    def add_mlp(self, name):
        self.add_linear(f"{name}.mlp.fc1", 4 * WIDTH, WIDTH)
        self.add_linear(f"{name}.mlp.fc2", WIDTH, 4 * WIDTH)

    def add_layers(self, prefix, projections, norm):
        for layer in (f"{prefix}.{index}" for index in range(N_LAYERS)):
            for projection in projections:
                self.add_linear(f"{layer}.{projection}")
            self.add_norm(f"{layer}.{norm}1")
            self.add_norm(f"{layer}.{norm}2")
            self.add_mlp(layer)

    def save(self, directory, config):
        directory.mkdir(parents=True, exist_ok=True)
        save_file(dict(self), directory / "model.safetensors")
        (directory / "config.json").write_text(json.dumps(config), encoding="utf-8")


def write_siglip(directory, seed=0):
    tensors = RandomTensors(seed)
    for tower in ("vision_model", "text_model"):
        tensors.add_layers(f"{tower}.encoder.layers", SIGLIP_PROJECTIONS, "layer_norm")
    tensors.add_linear("vision_model.embeddings.patch_embedding", WIDTH, 3, 16, 16)
    tensors.add_random("vision_model.embeddings.position_embedding.weight", 196, WIDTH)
    tensors.add_norm("vision_model.post_layernorm")
    tensors.add_random("vision_model.head.probe", 1, 1, WIDTH, scale=1)
    tensors.add_random(
        "vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH, scale=WIDTH**-0.5
    )
    tensors.add_random("vision_model.head.attention.in_proj_bias", 3 * WIDTH)
    tensors.add_linear("vision_model.head.attention.out_proj")
    tensors.add_norm("vision_model.head.layernorm")
    tensors.add_mlp("vision_model.head")
    tensors.add_random("text_model.embeddings.token_embedding.weight", len(WORDS), WIDTH, scale=2)
    tensors.add_random("text_model.embeddings.position_embedding.weight", N_TOKENS, WIDTH)
    tensors.add_norm("text_model.final_layer_norm")
    tensors.add_linear("text_model.head")
    tensors.add_random("logit_scale", 1)
    tensors.add_random("logit_bias", 1)
    sizes = {**SIZES, "intermediate_size": 4 * WIDTH}
    text = {**sizes, "vocab_size": len(WORDS), "max_position_embeddings": N_TOKENS}
    tensors.save(directory, {"model_type": "siglip", "vision_config": sizes, "text_config": text})
    (directory / "tokenizer.json").write_text(
        json.dumps(_build_tokenizer_config()), encoding="utf-8"
    )


def write_dinov2(directory, seed=0):
    tensors = RandomTensors(seed)
    tensors.add_layers("encoder.layer", DINOV2_PROJECTIONS, "norm")
    for index in range(N_LAYERS):
        for number in (1, 2):
            tensors.add_random(
                f"encoder.layer.{index}.layer_scale{number}.lambda1", WIDTH, mean=0.5
            )
    tensors.add_linear("embeddings.patch_embeddings.projection", WIDTH, 3, 14, 14)
    tensors.add_random("embeddings.position_embeddings", 1, 197, WIDTH)
    tensors.add_random("embeddings.cls_token", 1, 1, WIDTH)
    tensors.add_random("embeddings.mask_token", 1, WIDTH)
    tensors.add_norm("layernorm")
    tensors.save(directory, {"model_type": "dinov2", "patch_size": 14, "image_size": 196, **SIZES})


def _build_tokenizer_config():
    text, end = {"Sequence": {"id": "A", "type_id": 0}}, {"id": "<eos>", "type_id": 0}
    template = [text, {"SpecialToken": end}]
    padding = {"strategy": {"Fixed": N_TOKENS}, "direction": "Right", "pad_to_multiple_of": None}
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "padding": {**padding, "pad_id": 0, "pad_type_id": 0, "pad_token": "<pad>"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template,
            "pair": [*template, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {"<eos>": {"id": "<eos>", "ids": [1], "tokens": ["<eos>"]}},
        },
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    }


class ReferenceTransformer:
    def __init__(self, directory, prefix=""):
        tensors = load_file(directory / "model.safetensors")
        self.tensors = {name.removeprefix(prefix): value for name, value in tensors.items()}

    def apply_linear(self, x, name):
        return x @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"]

    def apply_norm(self, x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]

    def apply_mlp(self, x, name):
        x = self.apply_linear(x, f"{name}.mlp.fc1")
        return self.apply_linear(x * (1 + erf(x / 2**0.5)) / 2, f"{name}.mlp.fc2")

    def apply_attention(self, *inputs):
        q, k, v = (x.reshape(len(x), N_HEADS, -1).swapaxes(0, 1) for x in inputs)
        attention_weights = softmax(q @ k.swapaxes(1, 2) / q.shape[-1] ** 0.5, axis=-1)
        return (attention_weights @ v).swapaxes(0, 1).reshape(-1, WIDTH)

    def apply_layers(self, x, prefix, projections, norm):
        for layer in (f"{prefix}.{index}" for index in range(N_LAYERS)):
            scale = [self.tensors.get(f"{layer}.layer_scale{n}.lambda1", 1) for n in (1, 2)]
            y = self.apply_norm(x, f"{layer}.{norm}1")
            y = self.apply_attention(
                *(self.apply_linear(y, f"{layer}.{projection}") for projection in projections[:3])
            )
            x = x + scale[0] * self.apply_linear(y, f"{layer}.{projections[3]}")
            x = x + scale[1] * self.apply_mlp(self.apply_norm(x, f"{layer}.{norm}2"), layer)
        return x

    def embed_patches(self, pixels, name):
        kernel = self.tensors[f"{name}.weight"]
        tiles = pixels.reshape(14, kernel.shape[-1], 14, kernel.shape[-1], 3)
        embedded = np.einsum("aibjc,dcij->abd", tiles, kernel, optimize=True)
        return embedded.reshape(196, WIDTH) + self.tensors[f"{name}.bias"]


def embed_siglip_image(directory, image):
    reference = ReferenceTransformer(directory, "vision_model.")
    pixels = np.asarray(image.resize((224, 224), 2), np.float32) / 127.5 - 1
    x = reference.embed_patches(pixels, "embeddings.patch_embedding")
    x = x + reference.tensors["embeddings.position_embedding.weight"]
    x = reference.apply_norm(
        reference.apply_layers(x, "encoder.layers", SIGLIP_PROJECTIONS, "layer_norm"),
        "post_layernorm",
    )
    weights, biases = (
        np.split(reference.tensors[f"head.attention.in_proj_{p}"], 3) for p in ("weight", "bias")
    )
    inputs = zip((reference.tensors["head.probe"][0], x, x), weights, biases, strict=True)
    y = reference.apply_linear(
        reference.apply_attention(*(x @ w.T + b for x, w, b in inputs)), "head.attention.out_proj"
    )
    return _normalize(y + reference.apply_mlp(reference.apply_norm(y, "head.layernorm"), "head"))


def embed_siglip_text(directory, words):
    reference = ReferenceTransformer(directory, "text_model.")
    ids = [WORDS.index(word) for word in words] + [0] * (N_TOKENS - len(words))
    x = (
        reference.tensors["embeddings.token_embedding.weight"][ids]
        + reference.tensors["embeddings.position_embedding.weight"]
    )
    x = reference.apply_layers(x, "encoder.layers", SIGLIP_PROJECTIONS, "layer_norm")
    return _normalize(
        reference.apply_linear(reference.apply_norm(x[-1], "final_layer_norm"), "head")
    )


def embed_dinov2_image(directory, image):
    reference = ReferenceTransformer(directory)
    pixels = np.asarray(image.resize((196, 196), 3)) / 255
    pixels = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
    x = reference.embed_patches(pixels, "embeddings.patch_embeddings.projection")
    x = (
        np.vstack([reference.tensors["embeddings.cls_token"][0], x])
        + reference.tensors["embeddings.position_embeddings"][0]
    )
    x = reference.apply_norm(
        reference.apply_layers(x, "encoder.layer", DINOV2_PROJECTIONS, "norm"), "layernorm"
    )
    return _normalize(np.concatenate([x[0], x[1:].mean(0)]))


def _normalize(x):
    return x.ravel() / np.linalg.norm(x)
