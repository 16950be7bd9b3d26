"""Starting Keras, and finding out about the machine without it."""

import importlib
import os
import shutil
import sys
import threading

from qa.core.errors import InputError

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_importing = threading.RLock()


def import_keras() -> None:
    """Import Keras with oneDNN on, which TensorFlow chooses by itself only on some CPUs.

    TensorFlow reads that switch once, as it is imported, so the environment is as it was afterwards. A user's own
    value wins.
    """
    with _importing:
        ours = ONEDNN not in os.environ and "tensorflow" not in sys.modules
        if ours:
            os.environ[ONEDNN] = "1"
        try:
            importlib.import_module("keras")
        except ModuleNotFoundError as error:
            if error.name != "tensorflow":
                raise
            raise InputError(
                "This needs TensorFlow, which is not installed, and has no build for Intel Macs. Without it, SpanQA "
                "can answer with transformers in int8, but not train, export or run word readers."
            ) from error
        finally:
            if ours:
                del os.environ[ONEDNN]


def may_have_gpu() -> bool:
    """False if there surely is no GPU to use. Only a framework can say more, and it takes seconds to start."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and shutil.which("nvidia-smi") is not None


def cores() -> int:
    """The CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
