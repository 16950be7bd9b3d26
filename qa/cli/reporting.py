"""--mode=report."""

from pathlib import Path

from absl.flags import FlagValues

from qa.checkpoints.run_files import BEST_CHECKPOINT, METRICS, read_metrics
from qa.cli.readers import load_reader, questions_path, reader_names, require_extra
from qa.core.files import check_output, write_text
from qa.data import load_examples
from qa.evaluation.scoring import require_labels


def report(flags: FlagValues) -> None:
    require_extra("report", "jinja2", "matplotlib")
    check_output(flags.report_path, path := questions_path(flags))
    examples = load_examples(path)
    require_labels(examples)
    reader, folders = load_reader(flags), [Path(name) for name in reader_names(flags)]
    from qa.evaluation.report import render_report

    run = folders[0].parent if folders[0].name == BEST_CHECKPOINT else folders[0]
    metrics = read_metrics(run / METRICS) if len(folders) == 1 else []
    names = " + ".join(folder.parent.name if folder.name == BEST_CHECKPOINT else folder.name for folder in folders)
    title = f"{names} on {path.name}"
    write_text(flags.report_path, render_report(reader, examples, title, metrics))
    print(flags.report_path)
