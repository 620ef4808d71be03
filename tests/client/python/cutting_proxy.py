"""A TCP proxy on loopback that cuts its connections at random bytes."""

import contextlib
import random
import select
import socket
import threading


class CuttingProxy:
    """While `max_bytes` is set, cuts each connection after 64 to that many bytes."""

    def __init__(self, target, seed):
        host, port = target.rsplit(":", 1)
        self._target = (host, int(port))
        self._random = random.Random(seed)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.max_bytes = 0
        self.cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                arguments = (self._listener.accept()[0], self._random.random())
                threading.Thread(target=self._forward, args=arguments, daemon=True).start()

    def _forward(self, client, fraction):
        with contextlib.suppress(OSError), client, socket.create_connection(self._target) as server:
            other = {client: server, server: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            passed = 0
            while True:
                source = select.select(list(other), [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if limit := self.max_bytes:
                    room = max(int(64 * (limit / 64) ** fraction) - passed, 0)
                    passed += len(data)
                    if len(data) > room:
                        other[source].sendall(data[:room])
                        self.cuts += 1
                        return
                other[source].sendall(data)
