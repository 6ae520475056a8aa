import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support.servers import wait_for_port


@contextmanager
def group_running(command, port, environment=None):
    """Run a server that starts processes of its own, and end them all."""
    with subprocess.Popen(command, env=environment, process_group=0) as process:
        try:
            wait_for_port(process, port)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
