"""Starting Keras and ONNX Runtime, and finding out about the machine without them."""

import importlib
import os
import shutil
import sys
import threading
from types import ModuleType

from qa.core.errors import InputError

_importing = threading.RLock()


def import_keras() -> None:
    """Import Keras with oneDNN on, which TensorFlow chooses by itself only on some CPUs."""
    try:
        _import_with_switch("keras", "TF_ENABLE_ONEDNN_OPTS", read_by="tensorflow")
    except ModuleNotFoundError as error:
        if error.name != "tensorflow":
            raise
        raise InputError(
            "This needs TensorFlow, which is not installed, and has no build for Intel Macs. Without it, SpanQA "
            "can answer with transformers in int8, but not train, export or run word readers."
        ) from error


def import_onnxruntime() -> ModuleType:
    """Import ONNX Runtime without its telemetry, which would store a device id and send usage events to Microsoft."""
    return _import_with_switch("onnxruntime", "ORT_DISABLE_TELEMETRY", read_by="onnxruntime")


def _import_with_switch(name: str, variable: str, read_by: str) -> ModuleType:
    """Set `variable` to 1 while `name` is imported, unless the user has set it, and then take it away again.

    Args:
        read_by: the module that reads the variable, once, as it is imported.
    """
    with _importing:
        ours = variable not in os.environ and read_by not in sys.modules
        if ours:
            os.environ[variable] = "1"
        try:
            return importlib.import_module(name)
        finally:
            if ours:
                del os.environ[variable]


def may_have_gpu() -> bool:
    """False if there surely is no GPU to use. Only a framework can say more, and it takes seconds to start."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and shutil.which("nvidia-smi") is not None


def cores() -> int:
    """The CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
