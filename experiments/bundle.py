"""Store a trained reader in the package, with int8 weights: python experiments/bundle.py RUN_FOLDER

The stored reader keeps more tokens than in training and answers in int8, so its calibration and threshold are fitted
again, on the run's own validation questions. Run this where the run's paths to those lead somewhere.
"""

import sys
from pathlib import Path

import qa
from qa.checkpoints.run_files import read_flags
from qa.checkpoints.sources import BUNDLED, open_source
from qa.data import load_examples
from qa.settings import TrainingSettings
from qa.training.splits import sample
from qa.training.tuning import Outcomes, tune

KEEP_TOKENS = 1.5  # half as many again as in training: more accurate, and a little slower
MAX_ABSTENTION = 0.05  # text that is unlike the validation sets is refused three times as often as they are

if __name__ == "__main__":
    run, folder = Path(sys.argv[1]), Path(qa.__file__).with_name(BUNDLED)
    qa.Reader.load(run, keep_tokens=KEEP_TOKENS).save(folder, int8=True)
    reader, settings = qa.Reader.load(folder), TrainingSettings.of(read_flags(run))
    sets = [sample(load_examples(path), settings.validation_size) for path in settings.dev_path]
    outcomes = [
        Outcomes.of(examples, reader.candidates([(x.question, x.context) for x in examples])) for examples in sets
    ]
    reader.scoring = tune(reader.scoring, outcomes, MAX_ABSTENTION)
    reader.save(folder, int8=True, validation=open_source(run).manifest.validation)
