"""A campaign that lasts for one command, and the second tree that it is tried on."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from improvement import process
from improvement.base import disk
from improvement.model.contract import Contract
from improvement.round.clock import Clock
from improvement.round.context import Context, open_context
from improvement.round.environment import start_launcher
from improvement.round.freeze import freeze
from improvement.state.campaign import Campaign
from improvement.workspace.cache_folder import root_outside


@contextmanager
def scratch_context(contract: Contract, baseline: str, clock: Clock) -> Iterator[Context]:
    """Its `checkout` is an empty folder. The control's build and the logs stay in the cache."""
    folder = tempfile.mkdtemp(prefix="calibrate-", dir=root_outside([os.path.realpath(baseline)]))
    try:
        freeze(contract, baseline, f"{folder}/state")
        campaign = Campaign(f"{folder}/state")
        os.mkdir(checkout := f"{folder}/tree")
        parts = (
            campaign.frozen,
            campaign.summary(),
            checkout,
            start_launcher(campaign.frozen),
            clock,
        )
        with open_context("calibrate", campaign, *parts) as context:
            yield context
    finally:
        disk.remove(folder)


def copy_checkout(context: Context) -> int:
    """With run_in "checkout", the second side needs everything that a user's copy would have.

    Returns a file time that is later than all of it.
    """
    baseline, checkout = context.baseline, context.checkout
    assert checkout
    shared = {os.path.join(baseline, *p.split("/")): p for p in context.contract.shared_paths}

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = {name: os.path.join(folder, name) for name in names}
        return [name for name, path in paths.items() if path in shared or _is_special(path)]

    shutil.copytree(baseline, checkout, True, left_out, dirs_exist_ok=True)
    for source, path in shared.items():
        process.link(source, os.path.join(checkout, path))
    return context.cache.now()


def _is_special(path: str) -> bool:
    return not (os.path.isfile(path) or os.path.isdir(path) or os.path.islink(path))
