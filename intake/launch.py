"""Starts the hook: `python -I -S launch.py SPOOL CLIENT`.

A script is compiled on every run, so this one is tiny. It loads `intake` as a package of its own,
which works wherever turfwatch is installed and needs no `site`.
"""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rpartition("/")[0] + "/..")
    __import__("intake.hook").hook.main(sys.argv[1:])
