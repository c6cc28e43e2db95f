"""Start Keras quietly, and free what a network leaves behind."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager


def start_keras() -> None:
    """Call before importing a module that imports Keras."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # By default TensorFlow takes the whole GPU, which the encoder shares.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    import keras  # noqa: F401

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
