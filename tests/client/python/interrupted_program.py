"""Is interrupted, times out and fails with the garbage collector off, and looks for what is left.

Arguments: "waits" or "storm", and the address and the process id of a server of its own.
"""

import collections
import contextlib
import gc
import os
import random
import signal
import sys
import threading
import time

import grpc
import numpy as np

import linalgd
from linalgd.v1 import service_pb2, service_pb2_grpc
from servers import frozen, patiently

PART, ADDRESS, SERVER = sys.argv[1], sys.argv[2], int(sys.argv[3])
LARGE = np.ones((1100, 1000))
CHANNEL = grpc.insecure_channel(ADDRESS, [("grpc.enable_http_proxy", 0)])
STUB = service_pb2_grpc.LinalgServiceStub(CHANNEL)


def holdings():
    status = STUB.GetStatus(service_pb2.GetStatusRequest(), timeout=60)
    return {
        "threads": threading.active_count(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "sessions": status.sessions,
        "memory": status.memory_used_bytes,
    }


def returns_to(before):
    deadline = time.monotonic() + 30
    while (now := holdings()) != before:
        assert time.monotonic() < deadline, f"{before} became {now}"
        time.sleep(0.05)


def interrupt_waits():
    with linalgd.connect(ADDRESS) as s:
        s.synchronize()
        before = holdings()
        for _ in range(20):
            with frozen(SERVER), contextlib.suppress(KeyboardInterrupt):
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    s.eye(2).numpy()
            assert float(s.eye(2).sum()) == 2
        returns_to(before)


def connect_again(_):
    with linalgd.connect(ADDRESS, lease_seconds=1, timeout=5) as other:
        other.eye(8).numpy()


WORK = [
    lambda s: float((s.eye(16) * 2 + 1).sum()),
    lambda s: [s.zeros(64) for _ in range(50)],
    lambda s: s.asarray(LARGE).T.numpy(),
    lambda s: s.attach("shared").numpy(),
    connect_again,
]


def interrupt(s, dice):
    """A timer's signal arrives at any moment, whoever holds the interpreter's lock."""
    work = dice.choice(WORK)
    raised = [True]

    def handler(*_):
        raised[0] = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, handler)
    while True:
        # NumPy and Python's own finalizers now and then swallow one, and the user presses again.
        if raised[0]:
            raised[0] = False
            signal.setitimer(signal.ITIMER_REAL, 10 ** dice.uniform(-5, -2))
        patiently(lambda: work(s))


def time_out(s, dice):
    work = dice.choice([WORK[0], WORK[2], WORK[3]])
    with frozen(SERVER):
        while True:
            work(s)


def fail(s, dice):
    held = s.zeros(1000)
    if dice.random() < 0.5:
        s.zeros(1 << 40, np.uint8)
    else:
        s.factorize(np.zeros((2, 2)), "lu").solve(np.ones(2))
    patiently(held.numpy)


def storm():
    sys.unraisablehook = lambda lost: lost.exc_type is KeyboardInterrupt or print(lost)
    dice, endings = random.Random(13), collections.Counter()
    with patiently(lambda: linalgd.connect(ADDRESS, timeout=0.1)) as s:
        patiently(lambda: s.publish("shared", np.ones(1000)))
        for event in dice.choices([interrupt, time_out, fail], [70, 3, 27], k=1000):
            try:
                event(s, dice)
            except KeyboardInterrupt:
                endings["interrupt"] += 1
            except linalgd.Error as error:
                endings[error.code.name] += 1
        assert endings.total() == 1000
        kinds = {"interrupt", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"}
        assert set(endings) == kinds, endings
        assert patiently(lambda: float(s.eye(3).sum())) == 3
        with linalgd.connect(ADDRESS) as other:
            other.unpublish("shared")
        # Before the session closes, which would free whatever it had leaked.
        returns_to_no_memory()


def returns_to_no_memory():
    deadline = time.monotonic() + 30
    while used := holdings()["memory"]:
        assert time.monotonic() < deadline, f"{used} bytes are still in use"
        time.sleep(0.05)


gc.disable()
signal.signal(signal.SIGINT, signal.default_int_handler)
at_first = holdings()
{"waits": interrupt_waits, "storm": storm}[PART]()
returns_to(at_first)
print("clean")
