#!/usr/bin/env python
"""The same as the `bookhall` command."""

import sys

from project.cli import main

if __name__ == "__main__":
    sys.exit(main())
