"""Stands between the proxy and a server on loopback. It keeps what is sent, and can cut every connection."""

import contextlib
import re
import socket
import threading


class Relay:
    def __init__(self, port):
        self.port = port
        self.sent = b""
        self.sockets = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/mcp"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [client, server]
                threading.Thread(target=self.copy, args=[client, server, True], daemon=True).start()
                threading.Thread(target=self.copy, args=[server, client, False], daemon=True).start()

    def copy(self, source, target, is_kept):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_kept:
                    self.sent += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def header(self, name):
        """Each value that this header has been sent with."""
        return re.findall(rf"\r\n{name}: (.*?)\r\n", self.sent.decode())

    def cut(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.cut()
