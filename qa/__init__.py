"""SpanQA: extractive question answering for TensorFlow and Keras 3."""

import os

# TensorFlow reads these once, when it is imported. A value that the user has set wins.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
