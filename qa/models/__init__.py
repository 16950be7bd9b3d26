"""The networks, and the encoders of word networks."""

from qa.core.frameworks import import_keras

import_keras()
