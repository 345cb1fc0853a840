"""`python -m hindsight_core.hooks STORE BANK ACTION... [agent=NAME at=MOMENT] [url=URL]`

Users' settings files hold this command line, so it must keep working. It is apart from the main command,
whose status for a mistake, 2, would make Claude Code throw the prompt away.
"""

import os
import sys

if __name__ == "__main__":
    try:
        from hindsight_core.hooks.run import run

        run(sys.argv[1:])
    finally:
        # An ordinary exit would wait for a thread that is stuck on a download or a lock.
        os._exit(0)
