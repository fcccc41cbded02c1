"""Starts Ray's workers as forks of one process, so that they share its imports.

A new worker spends seconds importing libraries, which is most of a small study's time. So this
file runs in two roles, which the fixture ``quick_ray`` sets up:

- As ``forked_workers.py serve DESCRIPTOR``, it imports the libraries, and then forks a worker for
  each connection to the socket that has that descriptor.
- Ray runs it in place of its own launcher of workers. It then passes its arguments, environment and
  output streams to the server, and lives for as long as the worker does.

Each worker is still a new process that has run nothing. The tests of whole commands start their
workers in the ordinary way.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

SOCKET_VARIABLE = "FORKED_WORKERS_SOCKET"
SHARED_IMPORTS = [
    "graphclust.experiments.backend.worker",
    # A worker that has loaded numba before it limits its threads is also the harder case.
    "numba",
    "sklearn.cluster",
    "torch",
    # Ray imports these two when a worker first unpickles something.
    "pydantic.v1",
    "starlette.datastructures",
]
# Standard output and standard error.
STREAMS = [1, 2]
# Only Ray's own launcher takes these. The tests' workers have no runtime environment.
LAUNCHER_OPTIONS = ("--language=", "--serialized-runtime-env-context=")


def request_a_worker(arguments):
    request = {
        "arguments": [word for word in arguments if not word.startswith(LAUNCHER_OPTIONS)],
        "environment": dict(os.environ),
        "folder": str(Path.cwd()),
        # The first entry is this file's folder, which a worker would not have.
        "path": sys.path[1:],
    }
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[SOCKET_VARIABLE])
        socket.send_fds(connection, [b"!"], STREAMS)
        connection.sendall(f"{json.dumps(request)}\n".encode())
        # The worker sends nothing, so this returns when it ends.
        connection.recv(1)


def serve(listener):
    """Fork a worker for each connection, until standard input is closed."""
    # Each worker must limit its threads itself, whatever limit the tests run under.
    os.environ.pop("OMP_NUM_THREADS", None)
    # PyArrow's allocator would start a thread, which could hold a lock during a fork.
    os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    gc.disable()
    for name in SHARED_IMPORTS:
        importlib.import_module(name)
    # A collection would otherwise make each worker copy the memory of these modules.
    gc.freeze()
    gc.enable()
    # The system then reaps the workers that have ended.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            become_a_worker(connection)
            return
        connection.close()


def become_a_worker(connection):
    import numpy as np

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, descriptors, _, _ = socket.recv_fds(connection, 1, len(STREAMS))
    for descriptor, stream in zip(descriptors, STREAMS, strict=True):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    with connection.makefile() as reader:
        request = json.loads(reader.readline())
    os.environ.clear()
    os.environ.update(request["environment"])
    os.chdir(request["folder"])
    sys.path[:] = request["path"]
    sys.argv[:] = request["arguments"]
    # Workers that all drew the same numbers would hide a draw that nothing has seeded.
    np.random.seed()  # noqa: NPY002
    sys.modules["torch"].default_generator.seed()
    threading.Thread(target=exit_with_the_launcher, args=[connection], daemon=True).start()
    with suppress(SystemExit):
        runpy.run_path(sys.argv[0], run_name="__main__")
    # Python's own exit would spend most of a second on taking the shared imports apart.
    sys.stdout.flush()
    os._exit(0)


def exit_with_the_launcher(connection):
    connection.recv(1)
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(socket.socket(fileno=int(sys.argv[2])))
    else:
        request_a_worker(sys.argv[1:])
