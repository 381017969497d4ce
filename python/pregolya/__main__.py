"""The command line."""

import sys

from pregolya import _native


def main() -> int:
    return 0 if _native.main(["pregolya", *sys.argv[1:]]) else 1


if __name__ == "__main__":
    sys.exit(main())
