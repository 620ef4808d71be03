"""A link whose round trip is as long as its ends need to send all that flow control allows."""

import contextlib
import select
import socket
import threading

SILENCE_SECONDS = 0.05


class LongLink:
    """Forwards to `target`. When all is silent it delivers one direction, and next the other."""

    def __init__(self, target):
        host, port = target.rsplit(":", 1)
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        # The bytes of the fullest connection in each delivery to the server, and from it.
        self.up, self.down = [], []
        self.pairs, self.held, self.open = [], {}, {self.listener}
        self.done = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def collect(self):
        while ready := select.select(self.open, [], [], SILENCE_SECONDS)[0]:
            for end in ready:
                if end is self.listener:
                    pair = (end.accept()[0], socket.create_connection(self.target))
                    self.pairs.append(pair)
                    self.open.update(pair)
                    self.held |= {each: bytearray() for each in pair}
                    continue
                data = b""
                with contextlib.suppress(ConnectionError):
                    data = end.recv(1 << 20)
                self.held[end] += data
                if not data:
                    self.open.remove(end)

    def run(self):
        while not self.done.is_set():
            for side, counts in enumerate((self.up, self.down)):
                self.collect()
                counts.append(max((len(self.held[pair[side]]) for pair in self.pairs), default=0))
                for pair in self.pairs:
                    with contextlib.suppress(ConnectionError):
                        pair[1 - side].sendall(self.held[pair[side]])
                    self.held[pair[side]].clear()

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()
        for end in (self.listener, *self.held):
            end.close()
