"""Training a reader. `loop.train` is the place to start reading."""

from qa.core.frameworks import import_keras

import_keras()
