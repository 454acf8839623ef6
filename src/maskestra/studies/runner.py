"""Run what a study still lacks, a few processes at a time."""

import logging
import multiprocessing
import os
import shutil
import sys
import traceback
from collections.abc import Generator, Iterable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from time import process_time
from typing import Any

from filelock import FileLock

from maskestra import plugins
from maskestra.errors import InputError
from maskestra.scoring.results import Tallies
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Run

MOST_JOBS = 4  # by default. Each takes a gigabyte or two


def cores() -> int:
    """Return how many cores this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def lacking(runs: Iterable[Run], folder: StudyFolder) -> list[Run]:
    """Return the runs without a result, and those whose model or links they need but are gone."""
    runs = list(runs)
    unfinished = {run for run in runs if not folder.has(run)}
    needed = {earlier for run in unfinished for earlier in run.needs}
    gone = {run for run in needed if not _has_output(run, folder)}
    return [run for run in runs if run in unfinished or run in gone]


def _has_output(run: Run, folder: StudyFolder) -> bool:
    return folder.has(run) and (folder.of(run) / ".finished").exists()


def carry_out(
    runs: list[Run], folder: StudyFolder, jobs: int, plugin_files: list[str]
) -> Generator[Run, None, None]:
    """Yield each run as it finishes or fails. When it is interrupted, the runs save and stop."""
    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(["maskestra.studies.steps"])  # this saves seconds a run
    threads = max(cores() // jobs, 1)
    waiting = list(runs)
    running: dict[Any, tuple[Run, BaseProcess]] = {}  # by the process's sentinel
    failed: set[Run] = set()
    folder.runs.mkdir(exist_ok=True)
    try:
        while waiting or running:
            unfinished = {*waiting, *(run for run, _ in running.values())}
            ready = [run for run in waiting if unfinished.isdisjoint(run.needs)]
            if ready and len(running) < jobs:
                run = ready[0]
                waiting.remove(run)
                broken = [earlier for earlier in run.needs if earlier in failed]
                if broken:
                    folder.set_failure(run, f"It needs {broken[0].label}, which failed.")
                    yield run
                    continue
                folder.set_failure(run, None)
                arguments = run, folder, threads, plugin_files, dict(os.environ)
                process = context.Process(target=_work, args=arguments)
                process.start()
                running[process.sentinel] = run, process
                continue
            for sentinel in wait(list(running)):
                run, process = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    failed.add(run)
                    ended = f"Its process ended with {process.exitcode}."
                    folder.set_failure(run, folder.failure(run) or ended)
                yield run
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join()


def _work(
    run: Run, folder: StudyFolder, threads: int, plugin_files: list[str], variables: dict[str, str]
) -> None:
    """The whole life of one run's process."""
    import torch

    # The fork server has the environment of the first study that this program ran.
    os.environ.clear()
    os.environ.update(variables)
    log = _log_to_file(run, folder)
    torch.set_num_threads(threads)
    # A study that was killed may have left this run going.
    with FileLock(folder.runs / f".{run.key}.lock"):
        if _has_output(run, folder):
            return
        earlier_tries = folder.runs / f".{run.key}.seconds"
        spent = float(earlier_tries.read_text() or 0) if earlier_tries.exists() else 0.0
        try:
            result, tallies = _take_step(run, folder, plugin_files)
            result.cpu_seconds = round(spent + process_time(), 1)
            folder.store(run, result, tallies)
        except (InputError, OSError) as error:
            log.error(f"Error: {error}")
            folder.set_failure(run, str(error))
            sys.exit(1)
        except Exception as error:
            log.error(traceback.format_exc())
            folder.set_failure(run, plugins.blame(error))
            sys.exit(1)
        except (KeyboardInterrupt, SystemExit):
            earlier_tries.write_text(str(spent + process_time()))
            raise
        (folder.of(run) / ".finished").touch()
        earlier_tries.unlink(missing_ok=True)
        shutil.rmtree(folder.of(run) / "checkpoints", ignore_errors=True)


def _take_step(
    run: Run, folder: StudyFolder, plugin_files: list[str]
) -> tuple[Result, list[Tallies]]:
    from maskestra.studies import steps  # it loads Lightning, which only a run's process needs

    for file in plugin_files:
        plugins.load(file, "--plugin")
    return steps.attach(run, folder) if run.step == "attach" else steps.fit(run, folder)


def _log_to_file(run: Run, folder: StudyFolder) -> logging.Logger:
    """Send all that this process prints or logs to the run's log file."""
    file = os.open(folder.log(run), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(file, 1)
    os.dup2(file, 2)
    log = logging.getLogger("maskestra")
    log.handlers = [logging.StreamHandler()]
    log.propagate = False
    log.setLevel(logging.INFO)
    return log
