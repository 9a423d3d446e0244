"""Baseline encoders: float32 graphs with the operators that PyTorch's ONNX exporter emits.

ONNX Runtime applies all of its graph optimizations to them.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image

from tagkin.features.neural.checkpoints import SIGLIP2
from tagkin.features.neural.graph import GraphBuilder
from tagkin.features.neural.runtime import Session
from tagkin.features.neural.towers import Linear, Weights
from tagkin.reporting import Reporter

IMAGE_SIZE, WIDTH, N_HEADS, N_LAYERS = 224, 768, 12, 12

Encoder = Callable[[Image.Image], np.ndarray]


class RandomWeights:
    """Weights of a ViT-B under SigLIP's names, for timing."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def sample_tensor(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32) * 0.02

    def read_linear(self, name: str) -> Linear:
        inputs, outputs = (WIDTH * (4 if name.endswith(end) else 1) for end in ("fc2", "fc1"))
        return Linear(self.sample_tensor(inputs, outputs), self.sample_tensor(outputs))

    def read_norm(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return 1 + self.sample_tensor(WIDTH), self.sample_tensor(WIDTH)


class BaselineVit:
    def __init__(self, weights: Weights | RandomWeights, quick_gelu: bool) -> None:
        self.graph = GraphBuilder(np.float32, (1, 3, IMAGE_SIZE, IMAGE_SIZE))
        self.weights = weights
        self.quick_gelu = quick_gelu

    def add_patch_embedding(self, kernel: np.ndarray, *bias: np.ndarray) -> str:
        x = self.graph.add_op("Conv", GraphBuilder.INPUT, kernel, *bias, strides=kernel.shape[2:])
        return self.graph.add_op("Transpose", self.graph.reshape(x, 1, WIDTH, -1), perm=[0, 2, 1])

    def add_norm(self, x: str, name: str) -> str:
        return self.graph.add_op(
            "LayerNormalization", x, *self.weights.read_norm(name), epsilon=1e-6
        )

    def add_linear(self, x: str, name: str) -> str:
        return self.graph.add_linear(x, self.weights.read_linear(name))

    def add_attention(self, query: str, key: str, value: str) -> str:
        add_op, reshape = self.graph.add_op, self.graph.reshape
        query, key, value = (
            reshape(x, 1, -1, N_HEADS, WIDTH // N_HEADS) for x in (query, key, value)
        )
        query, value = (add_op("Transpose", x, perm=[0, 2, 1, 3]) for x in (query, value))
        scores = add_op("MatMul", query, add_op("Transpose", key, perm=[0, 2, 3, 1]))
        attention_weights = add_op(
            "Softmax", add_op("Mul", scores, np.float32((WIDTH // N_HEADS) ** -0.5))
        )
        return reshape(
            add_op("Transpose", add_op("MatMul", attention_weights, value), perm=[0, 2, 1, 3]),
            1,
            -1,
            WIDTH,
        )

    def add_mlp(self, x: str, norm: str, name: str) -> str:
        add_op = self.graph.add_op
        y = self.add_linear(self.add_norm(x, norm), f"{name}.fc1")
        if self.quick_gelu:
            y = add_op("Mul", y, add_op("Sigmoid", add_op("Mul", y, np.float32(1.702))))
        else:
            y = add_op("Gelu", y, approximate="tanh")
        return add_op("Add", x, self.add_linear(y, f"{name}.fc2"))

    def add_layers(self, x: str) -> str:
        for layer in (f"encoder.layers.{index}" for index in range(N_LAYERS)):
            y = self.add_norm(x, f"{layer}.layer_norm1")
            y = self.add_attention(
                *(self.add_linear(y, f"{layer}.self_attn.{c}_proj") for c in "qkv")
            )
            x = self.graph.add_op("Add", x, self.add_linear(y, f"{layer}.self_attn.out_proj"))
            x = self.add_mlp(x, f"{layer}.layer_norm2", f"{layer}.mlp")
        return x

    def create_encoder(self, output: str) -> Encoder:
        session = Session(self.graph.serialize(output))

        def encode(image: Image.Image) -> np.ndarray:
            pixels = np.asarray(
                image.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR), np.float32
            )
            return session.compute_unit_vector((pixels / 127.5 - 1).transpose(2, 0, 1))

        return encode


def build_baseline_siglip2() -> Encoder:
    """SigLIP 2 with its real weights, which is also the reference for accuracy."""
    weights = Weights(SIGLIP2.resolve_directory(Reporter()), "vision_model.")
    vit = BaselineVit(weights, quick_gelu=False)
    graph = vit.graph
    x = vit.add_patch_embedding(
        *(weights[f"embeddings.patch_embedding.{p}"] for p in ("weight", "bias"))
    )
    x = graph.add_op("Add", x, weights["embeddings.position_embedding.weight"])
    x = vit.add_norm(vit.add_layers(x), "post_layernorm")
    parts = (np.split(weights[f"head.attention.in_proj_{p}"], 3) for p in ("weight", "bias"))
    projections = [Linear(weight.T, bias) for weight, bias in zip(*parts, strict=True)]
    probe = graph.add_op("Identity", weights["head.probe"])
    x = vit.add_linear(
        vit.add_attention(*map(graph.add_linear, (probe, x, x), projections, strict=True)),
        "head.attention.out_proj",
    )
    return vit.create_encoder(vit.add_mlp(x, "head.layernorm", "head.mlp"))


def build_baseline_clip() -> Encoder:
    """CLIP ViT-B/32 with random weights."""
    weights = RandomWeights()
    vit = BaselineVit(weights, quick_gelu=True)
    add_op = vit.graph.add_op
    x = add_op(
        "Concat",
        weights.sample_tensor(1, 1, WIDTH),
        vit.add_patch_embedding(weights.sample_tensor(WIDTH, 3, 32, 32)),
        axis=1,
    )
    x = vit.add_layers(vit.add_norm(add_op("Add", x, weights.sample_tensor(50, WIDTH)), "before"))
    x = vit.add_norm(add_op("Gather", x, np.array([0]), axis=1), "after")
    return vit.create_encoder(add_op("MatMul", x, weights.sample_tensor(WIDTH, 512)))
