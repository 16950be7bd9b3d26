"""--mode=report."""

from absl.flags import FlagValues

from qa.checkpoints.run_files import METRICS, read_metrics
from qa.cli.baselines import load_baseline, run_of, warn_of_edited_encoders
from qa.cli.evaluation import as_scored, reader_for
from qa.cli.readers import questions_path, reader_names, require_extra
from qa.core.files import check_output, write_text
from qa.documents.labels import load_labels
from qa.evaluation.scoring import labelled


def report(flags: FlagValues) -> None:
    require_extra("report", "jinja2", "matplotlib")
    examples = load_labels(path := questions_path(flags), encoding=flags.encoding)
    check_output(flags.report_path, {example.file for example in examples})  # the documents that a sheet names
    examples = labelled(examples)
    reader, names = reader_for(examples, flags), reader_names(flags)
    from qa.evaluation.report import Baseline, render_report

    baseline = None
    if other := load_baseline(flags):
        metrics = read_metrics(run_of(flags.baseline) / METRICS)
        baseline = Baseline(run_of(flags.baseline).name, as_scored(other, examples, flags), metrics)
    warn_of_edited_encoders(flags)
    metrics = read_metrics(run_of(names[0]) / METRICS) if len(names) == 1 else []
    title = f"{' + '.join(run_of(name).name for name in names)} on {path.name}"
    write_text(flags.report_path, render_report(reader, examples, title, metrics, baseline))
    print(flags.report_path)
