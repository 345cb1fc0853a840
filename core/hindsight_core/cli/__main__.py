import sys

from hindsight_core.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
