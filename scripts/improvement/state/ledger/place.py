"""Where a state directory can go."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from improvement.base.errors import Stop


@contextmanager
def writing_to(folder: str) -> Iterator[None]:
    """A coding agent can often write only to its project and to the temporary folder."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        import tempfile  # slow to import, and needed only here

        place = os.path.join(tempfile.gettempdir(), os.path.basename(folder))
        raise Stop(
            "io",
            f"{folder} cannot be written ({error.strerror}); put the state directory in the "
            f"temporary folder (--state {place}), or in a folder of the baseline that Git ignores",
        ) from None
