"""`python -m turfwatch`."""

from .cli.main import main

main()
