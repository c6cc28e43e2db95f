"""Start Keras quietly, and free what a network leaves behind."""

import gc
import logging
import os
import platform
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

# TensorFlow writes these from C++ before it reads its log level.
_NOTICE = re.compile(
    rb"^(WARNING: All log messages before absl|I0000 ).*\n"
    # 303 says that there is no NVIDIA driver. Any other failure of CUDA is worth seeing.
    rb"|^E0000 .*cuInit.*\(303\)\n(=== Source Location Trace.*\n(.+:\d+\n)*\n?)?",
    re.MULTILINE,
)
_STARTING = threading.Lock()


@contextmanager
def _without_notices() -> Iterator[None]:
    """Hold back standard error, then pass on all of it but TensorFlow's notices."""
    with TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.write(_NOTICE.sub(b"", held.read()))


def start_keras() -> None:
    """Call before importing a module that imports Keras."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # By default TensorFlow and JAX take most of the GPU, which the encoder shares.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if platform.machine() == "x86_64":
        # TensorFlow leaves oneDNN off on a CPU with only AVX2, where it doubles matmul's speed.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with _STARTING:
        if "keras" not in sys.modules:
            with _without_notices():
                keras_has_gpu()  # imports Keras, and has it look for devices

    # It warns of retracing when several networks each trace once.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)


def keras_has_gpu() -> bool:
    import keras

    if keras.backend.backend() == "torch":
        import torch

        return bool(torch.cuda.is_available())
    return any(device.startswith(("gpu", "tpu")) for device in keras.distribution.list_devices())


@contextmanager
def keras_session() -> Iterator[None]:
    start_keras()
    try:
        yield
    finally:
        gc.collect()  # a network and its traced graphs refer to each other
