"""A campaign that lasts for one command, and the second tree that it is tried on."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from improvement import process
from improvement.base import disk, interrupts
from improvement.base.errors import Stop
from improvement.commands import init
from improvement.round.clock import Clock
from improvement.round.trial import Trial
from improvement.state.campaign import Campaign
from improvement.views import progress
from improvement.workspace.cache_folder import root_outside


@contextmanager
def scratch_trial(contract: str, baseline: str) -> Iterator[Trial]:
    """Its `checkout` is an empty folder. Nothing stays but the log that a failure names."""
    launcher = process.start(init.read_contract(contract)["sandbox"], [f"{baseline}/."])
    root = root_outside([os.path.realpath(baseline)])
    folder, trial = tempfile.mkdtemp(prefix="calibrate-", dir=root), None
    try:
        init.run(contract, baseline, f"{folder}/state")
        campaign = Campaign(f"{folder}/state")
        os.mkdir(checkout := f"{folder}/tree")
        trial = Trial(campaign, campaign.summary(), checkout, launcher, Clock([progress.show]))
        yield trial
    except Stop as stop:
        if failure := stop.details.get("failure"):
            failure["log"] = shutil.copyfile(failure["log"], f"{folder}.log")
        raise
    finally:
        interrupts.hold()
        if trial:
            trial.close(ended=True)
        disk.remove(folder)


def copy_checkout(trial: Trial, changeable: list[str]) -> int:
    """With run_in "checkout", the second side needs everything that a user's copy would have.

    Returns a file time: the build must remake what depends on `changeable`, and that is newer.
    """
    assert trial.checkout
    shared = {
        os.path.join(trial.baseline, *p.split("/")): p for p in trial.contract["shared_paths"]
    }

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = {name: os.path.join(folder, name) for name in names}
        return [name for name, path in paths.items() if path in shared or _is_special(path)]

    shutil.copytree(trial.baseline, trial.checkout, True, left_out, dirs_exist_ok=True)
    for source, path in shared.items():
        process.link(source, os.path.join(trial.checkout, path))
    for path in changeable:
        os.utime(os.path.join(trial.checkout, path))
    return trial.slot.now()


def _is_special(path: str) -> bool:
    return not (os.path.isfile(path) or os.path.isdir(path) or os.path.islink(path))
