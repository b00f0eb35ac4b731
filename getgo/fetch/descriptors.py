"""How the files that a process may have open are shared out."""

import os
import sys


def spare_descriptors(concurrency: int) -> int:
    """How many may go to idle connections, and as many again to slow ones.

    The rest are for `concurrency` requests and their downloads, the outputs, and the user's own code.
    """
    if sys.platform == "win32":
        most = 8192  # The C library's limit on files. Sockets have none.
    else:
        most = os.sysconf("SC_OPEN_MAX")
    return sys.maxsize if most < 0 else max(0, (most - 2 * concurrency - 64) * 2 // 5)
