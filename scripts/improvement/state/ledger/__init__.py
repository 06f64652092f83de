"""The only package that writes a state directory.

Each step becomes real by one rename, after everything that it refers to is synced. Whatever a
crash leaves half-written has a name ending in `.tmp`, and the next writer replaces it.
"""

from improvement.state.ledger.files import Log
from improvement.state.ledger.founding import NewCampaign
from improvement.state.ledger.inheriting import inherit
from improvement.state.ledger.rounds import Ledger, now

__all__ = ["Ledger", "Log", "NewCampaign", "inherit", "now"]
