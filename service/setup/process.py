"""Runs a command as if we were not in between: same terminal, same signals, same exit status."""

import os
import resource
import signal
import subprocess
import sys

_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}
_FROM_TERMINAL = {signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH}


def run_attached(command: list[str], env: dict[str, str]) -> int:
    """The exit status, or minus the signal that ended it. 127 and 126 mean that it did not start."""
    awaited = _PASSED_ON | {signal.SIGCHLD}
    # A handler, because some systems drop a signal that would be ignored even while it is blocked.
    handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def restore_mask() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        child = subprocess.Popen(command, env=env, close_fds=False, preexec_fn=restore_mask)
        while child.poll() is None:
            number, by_terminal = _next_signal(awaited)
            # The terminal signals the whole group, and a second Ctrl-C makes many agents quit.
            if number != signal.SIGCHLD and not by_terminal:
                child.send_signal(number)
        return child.returncode
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        print(
            f"turfwatch: {command[0]}: {'command not found' if missing else error.strerror}", file=sys.stderr
        )
        return 127 if missing else 126
    finally:
        while pending := signal.sigpending() & awaited:
            signal.sigwait(pending)  # meant for the command, and must not stop us from recording its end
        restore_mask()
        signal.signal(signal.SIGCHLD, handler)


def _next_signal(awaited: set[signal.Signals]) -> tuple[int, bool]:
    if sys.platform != "darwin":
        received = signal.sigwaitinfo(awaited)
        return received.si_signo, received.si_signo in _FROM_TERMINAL and received.si_code > 0
    number = signal.sigwait(awaited)
    return number, number in _FROM_TERMINAL and os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()


def exit_as(status: int) -> int:
    """Die of the signal that the command died of, so that a shell loop stops on Ctrl-C."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status
