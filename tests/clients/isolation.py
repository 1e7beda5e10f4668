"""Moves this process into namespaces of its own, with only loopback, so that no client can reach anything else."""

import ctypes
import os
import shutil
import socket
import subprocess
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000

# A file system that exists only in the namespace. It is not under /tmp, where the starter allows every write.
ROOT = Path("/mnt")
PATH = f"{ROOT}/clients/node_modules/.bin:{ROOT}/node/bin:/usr/bin:/bin"


def enter():
    """It needs root. Call it before any thread is started."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "no namespace could be made")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert [name for _, name in socket.if_nameindex()] == ["lo"]

    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", ROOT], check=True)
    # The clients run as another user, who cannot reach the folders that they were installed in.
    for name, variable in [("clients", "CALLWARD_TEST_CLIENTS"), ("node", "CALLWARD_TEST_NODE")]:
        (ROOT / name).mkdir()
        subprocess.run(["mount", "--bind", "-o", "ro", os.environ[variable], ROOT / name], check=True)
    (ROOT / "bin").mkdir()
    shutil.copy(shutil.which("callward"), ROOT / "bin")
    shutil.copy(Path(__file__).with_name("server.mjs"), ROOT / "bin")
