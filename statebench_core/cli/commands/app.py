"""`statebench app`."""

import os
import runpy
import socket
import sys
from typing import Annotated

from typer import Option

from statebench_core.cli.terminal import say
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.locations import DEMO_VARIABLE, LOOPBACK_HOSTS, app_folder


def app(
    port: Annotated[int | None, Option(help="Default: the first free one from 8501.")] = None,
    demo: Annotated[bool, Option("--demo", help="Safe to share: no keys, files, downloads or training.")] = False,
    host: Annotated[str, Option(help="The address to listen on.")] = LOOPBACK_HOSTS[0],
    allow_remote: Annotated[bool, Option("--allow-remote", help="Listen beyond this computer without --demo.")] = False,
) -> None:
    """Open the workbench in a browser."""
    flags = [f"--server.address={host}"]
    if host not in LOOPBACK_HOSTS:
        if not (demo or allow_remote):
            raise WorkbenchError(
                f"Whoever can reach {host} could spend your keys and read your files. Add --demo to share safely, "
                "or --allow-remote if you trust the whole network."
            )
        if not demo:
            say(f"Warning: listening on {host}. Whoever can reach it can spend your keys and read your files.")
    # A demo may sit behind a proxy under any name, and has nothing that a forged name could reach.
    if demo or host not in LOOPBACK_HOSTS:
        flags.append("--server.allowedHosts=*")
    if port is not None:
        check_range("The port", port, 1, 65_535)
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            raise WorkbenchError(
                f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Choose another --port."
            ) from None
        flags.append(f"--server.port={port}")
    if demo:
        os.environ[DEMO_VARIABLE] = "1"
        flags += ["--server.maxUploadSize=1"]
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
