"""Decides whether the AVX2 kernel is usable and faster than ONNX Runtime's."""

import platform
from typing import Any


def is_kernel_preferred() -> bool:
    """Return whether the CPU has AVX2 but neither VNNI nor AVX-512, and Numba targets that CPU."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    if not features.get("avx2") or features.get("avxvnni") or features.get("avx512bw"):
        return False
    import numba

    config: Any = numba.config
    # LLVM aborts the process on an instruction that its target lacks.
    is_host_target = config.CPU_NAME is None and config.CPU_FEATURES is None and config.ENABLE_AVX
    return bool(is_host_target and not config.DISABLE_JIT)
