"""--mode=report."""

from pathlib import Path

from absl.flags import FlagValues

from qa.checkpoints.run_files import BEST_CHECKPOINT, METRICS, read_metrics
from qa.cli.evaluation import reader_for
from qa.cli.readers import questions_path, reader_names, require_extra
from qa.core.files import check_output, write_text
from qa.documents.labels import load_labels
from qa.evaluation.scoring import labelled


def report(flags: FlagValues) -> None:
    require_extra("report", "jinja2", "matplotlib")
    examples = load_labels(path := questions_path(flags), encoding=flags.encoding)
    check_output(flags.report_path, {example.file for example in examples})  # the documents that a sheet names
    examples = labelled(examples)
    reader, folders = reader_for(examples, flags), [Path(name) for name in reader_names(flags)]
    from qa.evaluation.report import render_report

    run = folders[0].parent if folders[0].name == BEST_CHECKPOINT else folders[0]
    metrics = read_metrics(run / METRICS) if len(folders) == 1 else []
    names = " + ".join(folder.parent.name if folder.name == BEST_CHECKPOINT else folder.name for folder in folders)
    title = f"{names} on {path.name}"
    write_text(flags.report_path, render_report(reader, examples, title, metrics))
    print(flags.report_path)
