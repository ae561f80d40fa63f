"""A recorder for agents written in Python. It never raises into the agent, and never waits for the service.

with Recorder("ada", goal="Move billing to Rust") as ada:
    ada.claim("src/billing/**")
    with ada.calling("shell", command="cargo test") as call:
        call.exit_code = run_tests()
"""

from .recorder import Call, Recorder

__all__ = ["Call", "Recorder"]
