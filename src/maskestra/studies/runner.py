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
from maskestra.studies.folder import StudyFolder
from maskestra.studies.plan import Run

MOST_JOBS = 4  # by default. Each takes a gigabyte or two


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def lacking(runs: Iterable[Run], folder: StudyFolder) -> list[Run]:
    """Those without a result, and those whose model or links one of them needs but are gone."""
    runs = list(runs)
    needed = {earlier for run in runs if not folder.has(run) for earlier in run.needs}
    return [r for r in runs if not folder.has(r) or (r in needed and not _is_whole(r, folder))]


def _is_whole(run: Run, folder: StudyFolder) -> bool:
    return folder.has(run) and (folder.of(run) / ".finished").exists()


def carry_out(
    runs: list[Run], folder: StudyFolder, jobs: int, plugin_files: list[str]
) -> Generator[Run, None, None]:
    """Yield each run as it finishes or fails. When it is interrupted, the runs save and stop."""
    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(["maskestra.studies.steps"])  # seconds a run
    waiting, threads = list(runs), max(cores() // jobs, 1)
    running: dict[int, tuple[Run, BaseProcess]] = {}
    failed: set[Run] = set()
    folder.runs.mkdir(exist_ok=True)
    try:
        while waiting or running:
            unready = {*waiting, *(run for run, _ in running.values())}
            run = next((run for run in waiting if unready.isdisjoint(run.needs)), None)
            if run and len(running) < jobs:
                waiting.remove(run)
                if broken := next((earlier for earlier in run.needs if earlier in failed), None):
                    folder.set_failure(run, f"It needs {broken.label}, which failed.")
                    yield run
                    continue
                folder.set_failure(run, None)
                process = context.Process(target=_work, args=(run, folder, threads, plugin_files))
                process.start()
                running[process.sentinel] = run, process
                continue
            for sentinel in wait(list(running)):
                run, process = running.pop(sentinel)  # type: ignore[arg-type]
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


def _work(run: Run, folder: StudyFolder, threads: int, plugin_files: list[str]) -> None:
    import torch

    from maskestra.studies import steps

    output = os.open(folder.log(run), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(output, stream)
    log = logging.getLogger("maskestra")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    torch.set_num_threads(threads)
    # A study that was killed may have left this run going.
    with FileLock(folder.runs / f".{run.key}.lock"):
        if _is_whole(run, folder):
            return
        earlier_tries = folder.runs / f".{run.key}.seconds"
        spent = float(earlier_tries.read_text() or 0) if earlier_tries.exists() else 0.0
        try:
            for file in plugin_files:
                plugins.load(file, "--plugin")
            if run.step == "attach":
                result, tallies = steps.attach(run, folder)
            else:
                result, tallies = steps.fit(run, folder, plugin_files)
            result.cpu_seconds = round(spent + process_time(), 1)
            folder.store(run, result, tallies)
        except Exception as error:
            mistake = isinstance(error, InputError | OSError)
            log.error(f"Error: {error}" if mistake else traceback.format_exc())
            folder.set_failure(run, str(error) if mistake else plugins.blame(error))
            sys.exit(1)
        except (KeyboardInterrupt, SystemExit):
            earlier_tries.write_text(str(spent + process_time()))
            raise
        (folder.of(run) / ".finished").touch()
        earlier_tries.unlink(missing_ok=True)
        shutil.rmtree(folder.of(run) / "checkpoints", ignore_errors=True)
