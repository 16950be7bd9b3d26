"""The library leaves the program that imports it alone."""

from tests.materials import DATA, finish, start_python

PROGRAM = """
import csv, logging, os, random, sys

os.dup2 = lambda *_: sys.exit("A descriptor was redirected.")
for name in ("TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS"):
    os.environ.pop(name, None)
environment, limit = dict(os.environ), csv.field_size_limit()

import qa

qa.Reader.load().answer("Where?", "In Oslo.")
assert dict(os.environ) == environment and "keras" not in sys.modules

qa.layers
import keras
from tensorflow.python.util import _pywrap_util_port

assert _pywrap_util_port.IsMklEnabled() and "TF_ENABLE_ONEDNN_OPTS" not in os.environ
keras.config.set_dtype_policy = keras.mixed_precision.set_global_policy = lambda _: sys.exit("The policy was swapped.")
logging.basicConfig(stream=sys.stdout, force=True)
random.seed(5)
qa.train(sys.argv[1], model="logistic", glove_path="none", precision="mixed_bfloat16", max_steps=1,
         train_path=sys.argv[2], dev_path=sys.argv[3])
assert random.random() == random.Random(5).random()
assert csv.field_size_limit() == limit and logging.getLogger("qa").level == logging.NOTSET
"""


def test_answering_and_training_change_no_global_state(tmp_path):
    logged, _ = finish(start_python("-c", PROGRAM, tmp_path, *DATA.values()))
    assert "INFO:qa" not in logged and "mixed_bfloat16" in (tmp_path / "log.txt").read_text()


def test_answering_stores_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    program = "import qa; print(qa.Reader.load().answer('Where is the key?', 'The key is in Oslo.')[0].text)"
    printed, _ = finish(
        start_python("-c", program, environment={"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)})
    )
    assert printed == "Oslo\n" and list(tmp_path.iterdir()) == []
