"""`maskestra study`: run a grid of configs and seeds, and report on it."""

import logging
import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from time import monotonic

from rich.progress import BarColumn, MofNCompleteColumn, Progress

from maskestra import configs, terminal
from maskestra.errors import InputError, printable
from maskestra.studies.flags import users_layer
from maskestra.studies.folder import StudyFolder
from maskestra.studies.plan import Plan, Run
from maskestra.studies.runner import MOST_JOBS, carry_out, cores, lacking
from maskestra.studies.spec import read_study

log = logging.getLogger(__name__)


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Parse the command's arguments and carry it out."""
    options, flags = _parse(parser, args)
    path = configs.find(options.config, "studies/")
    study = read_study(path)
    if options.seeds:
        study.seeds = list(range(options.seeds))
    plan = Plan(study, users_layer(flags), options.full, options.plugin)
    folder = StudyFolder((options.out or Path(f"runs/study-{path.stem}")).expanduser())
    wanted = lacking(plan.runs.values(), folder)
    if options.plan:
        _print_plan(plan, wanted, folder)
        return

    from maskestra.studies import report  # matplotlib and scipy are slow to import

    folder.claim(path.stem)
    report.check_report_replaceable(plan, folder, options.overwrite)
    if wanted and not options.report:
        _carry_out(plan, wanted, folder, options)
    out = terminal.console(stderr=False)
    for section in report.write_report(plan, folder, _command(options, flags), options.overwrite):
        out.print(f"\n{printable(section.title)}")
        terminal.print_whole(out, terminal.table(*section.grid))
        out.print(*map(printable, section.remarks), sep="\n")
    log.info(f"\nThe report is {folder.report}.")

    failed = [one for one in plan.runs.values() if folder.failure(one)]
    if failed and not options.report:
        raise InputError(
            f"{len(failed)} of {len(plan.runs)} runs failed. Their logs are in {folder.runs}, and "
            "the same command tries them again."
        )


def _parse(parser: ArgumentParser, args: list[str]) -> tuple[Namespace, list[str]]:
    """The study's own options, and the flags that go to its runs."""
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
    add("--overwrite", action="store_true", help="replace report files that have been edited")
    options, flags = parser.parse_known_args(args)
    for name, number in (("seeds", options.seeds), ("jobs", options.jobs)):
        if number is not None and number < 1:
            raise InputError(f"--{name} must be at least 1.")
    return options, flags


def _command(options: Namespace, flags: list[str]) -> str:
    """The command with all that decides the results."""
    words = ["maskestra", "study", "--config", options.config]
    if options.full:
        words.append("--full")
    if options.seeds:
        words.append(f"--seeds={options.seeds}")
    words += [f"--plugin={file}" for file in options.plugin]
    return shlex.join([*words, *flags])


def _print_plan(plan: Plan, wanted: list[Run], folder: StudyFolder) -> None:
    for one in plan.runs.values():
        after = "".join(f" (after {earlier.label})" for earlier in one.needs)
        print(printable(f"{one.label} ({_state(one, wanted, folder)})\n  {one.settings}{after}"))


def _state(run: Run, wanted: list[Run], folder: StudyFolder) -> str:
    if folder.failure(run):
        return "failed before"
    return "to run" if run in wanted else "finished"


def _outcome(run: Run, plan: Plan, folder: StudyFolder) -> str:
    """Why a run failed, or the first metric of a table that shows it."""
    result = folder.result(run)
    if result is None:
        return f"FAILED. {folder.failure(run)}"
    for row in plan.rows:
        metric = plan.study.tables[row.table].metrics[0]
        if run in row.runs and metric in result.metrics:
            return f"{metric} {result.metrics[metric]:.4f}"
    return "finished"


def _carry_out(plan: Plan, wanted: list[Run], folder: StudyFolder, options: Namespace) -> None:
    out = terminal.console(stderr=True)
    states = [[one.label, _state(one, wanted, folder)] for one in plan.runs.values()]
    out.print(terminal.table(["run", ""], states))
    jobs = min(options.jobs or min(cores(), MOST_JOBS), len(wanted))
    log.info(f"\n{len(wanted)} of {len(plan.runs)} to run, {jobs} at once. For their curves:")
    log.info(f"tensorboard --logdir {shlex.quote(str(folder.runs))}\n")

    columns = BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, console=out, transient=True, disable=not out.is_terminal)
    began = monotonic()
    # SIGTERM becomes an exception, so that the runs are told to save and stop.
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with bar, closing(carry_out(wanted, folder, jobs, options.plugin)) as ended:
            for number, one in enumerate(bar.track(ended, len(wanted)), 1):
                elapsed = timedelta(seconds=round(monotonic() - began))
                outcome = _outcome(one, plan, folder)
                line = f"[{number}/{len(wanted)}, {elapsed}] {one.label}: {outcome}"
                out.print(printable(line), soft_wrap=True)
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
