"""Run a real inference server on a free loopback port."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.models.asking import until


@contextmanager
def serving(command, log: Path, environment=None):
    """Yields the address once `/health` answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, command = f"http://127.0.0.1:{port}", [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        assert process.poll() is None, log.read_text()
        try:
            return client.get(f"{address}/health").is_success
        except httpx2.TransportError:
            return False

    with (
        log.open("w") as output,
        httpx2.Client(trust_env=False) as client,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            until(is_up, every=0.1)
            yield address
        finally:
            process.kill()
