import logging
import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from time import monotonic

import msgspec
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from maskestra import configs, terminal
from maskestra.errors import InputError, printable
from maskestra.studies.folder import StudyFolder
from maskestra.studies.plan import Plan, Run, users_layer
from maskestra.studies.runner import MOST_JOBS, carry_out, cores, lacking
from maskestra.studies.spec import read_study

log = logging.getLogger(__name__)


def run(parser: ArgumentParser, args: list[str]) -> None:
    parser.epilog = (
        "Any flag of fit goes to every run, such as --data.train=FILE. For one step alone, write "
        "--pretrain.data.train=FILE or --fit.trainer.max_epochs=5."
    )
    add = parser.add_argument
    add("--config", required=True, metavar="NAME", help="a study's YAML, or a shipped study")
    add("--out", type=Path, metavar="DIR", help="the study's folder (default: runs/study-NAME)")
    add("--full", action="store_true", help="leave out the flags that make it small")
    add("--seeds", type=int, metavar="N", help="fine-tune with seeds 0 to N - 1")
    add("--jobs", type=int, metavar="N", help=f"runs at once (default: one a core, to {MOST_JOBS})")
    add("--plan", action="store_true", help="show the runs with their flags, and do nothing")
    add("--report", action="store_true", help="only write the tables of what has finished")
    options, flags = parser.parse_known_args(args)
    for name in ("seeds", "jobs"):
        if vars(options)[name] is not None and vars(options)[name] < 1:
            raise InputError(f"--{name} must be at least 1.")

    path = configs.find(options.config, "studies/")
    study = read_study(path)
    study.seeds = [*range(options.seeds)] if options.seeds else study.seeds
    plan = Plan(study, users_layer(flags), options.full)
    folder = StudyFolder((options.out or Path(f"runs/study-{path.stem}")).expanduser())
    wanted = lacking(plan.runs.values(), folder)
    if options.plan:
        for one in plan.runs.values():
            print(printable(f"{one.label} ({_state(one, wanted, folder)})\n  {_settings(one)}"))
        return
    folder.claim(path.stem)
    if wanted and not options.report:
        _carry_out(plan, wanted, folder, options)

    from maskestra.studies.report import write_report  # matplotlib and scipy are slow to import

    words = ["maskestra", "study", "--config", options.config, *["--full"] * options.full]
    words += [f"--seeds={options.seeds}"] * bool(options.seeds) + flags
    out = terminal.console(stderr=False)
    for title, grid, remarks in write_report(plan, folder, shlex.join(words)):
        out.print(f"\n{printable(title)}")
        terminal.print_whole(out, terminal.table(*grid))
        out.print(*map(printable, remarks), sep="\n")
    log.info(f"\nThe report is {folder.path / 'report.md'}.")
    if not options.report and (failed := [*filter(folder.failure, plan.runs.values())]):
        raise InputError(
            f"{len(failed)} of {len(plan.runs)} runs failed. Their logs are in {folder.runs}, and "
            "the same command tries them again."
        )


def _state(run: Run, wanted: list[Run], folder: StudyFolder) -> str:
    return "failed before" if folder.failure(run) else "to run" if run in wanted else "finished"


def _outcome(run: Run, plan: Plan, folder: StudyFolder) -> str:
    if (result := folder.result(run)) is None:
        return f"FAILED. {folder.failure(run)}"
    leads = (plan.study.tables[row.table].metrics[0] for row in plan.rows if run in row.runs)
    return next((f"{x} {result.metrics[x]:.4f}" for x in leads if x in result.metrics), "finished")


def _settings(run: Run) -> str:
    rules = [msgspec.json.encode(run.rules).decode()] if run.rules else []
    return " ".join([shlex.join(run.flags), *rules, *(f"(after {x.label})" for x in run.needs)])


def _carry_out(plan: Plan, wanted: list[Run], folder: StudyFolder, options: Namespace) -> None:
    out, began = terminal.console(stderr=True), monotonic()
    out.print(
        terminal.table(
            ["run", ""], ([r.label, _state(r, wanted, folder)] for r in plan.runs.values())
        )
    )
    jobs = min(options.jobs or min(cores(), MOST_JOBS), len(wanted))
    log.info(f"\n{len(wanted)} of {len(plan.runs)} to run, {jobs} at once. For their curves:")
    log.info(f"tensorboard --logdir {shlex.quote(str(folder.runs))}\n")
    columns = BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, console=out, transient=True, disable=not out.is_terminal)
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with bar, closing(carry_out(wanted, folder, jobs, options.plugin)) as ended:
            for number, one in enumerate(bar.track(ended, len(wanted)), 1):
                passed = timedelta(seconds=round(monotonic() - began))
                line = (
                    f"[{number}/{len(wanted)}, {passed}] {one.label}: {_outcome(one, plan, folder)}"
                )
                out.print(printable(line), soft_wrap=True)
    finally:
        signal.signal(signal.SIGTERM, before)
