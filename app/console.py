"""The script that Streamlit runs for every view of the console."""

# A script has no package to import from. Pyright cannot know that this checkout is `turfwatch`.
from turfwatch.app.shell import run  # pyright: ignore[reportMissingImports]

run()
