"""Two agents, one of which edits the other's files.

python -m turfwatch.sdk.example
turfwatch disputes
"""

import subprocess
import sys
from datetime import timedelta

from . import Recorder  # pyright: ignore[reportMissingImports]


def main() -> None:
    with Recorder("ada", goal="Rework billing") as ada, Recorder("bo", goal="Raise the tax rate") as bo:
        ada.claim("src/billing/**", duration=timedelta(hours=2))
        ada.message("I am taking billing.", to="bo")

        with bo.calling("shell", command="python -c pass") as call:
            call.exit_code = subprocess.run([sys.executable, "-c", "pass"], check=False).returncode
        bo.decision("tax rate", 0.2)
        bo.edit("src/billing/tax.py")
    print("Recorded. Now try `turfwatch disputes`.")


if __name__ == "__main__":
    main()
