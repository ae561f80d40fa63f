"""The script that Streamlit runs for every view of the console."""

from turfwatch.app.shell import run

run()
