"""A TCP relay in front of a test's own server, which can delay requests or play dead."""

import socket
import socketserver
import threading
import time
from contextlib import suppress

METHODS = (b"GET ", b"PUT ", b"HEAD ", b"POST ", b"DELETE ")


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 256

    def __init__(self, port, delay=0.0, host="127.0.0.1"):
        super().__init__((host, 0), _Connection)
        self.target, self.delay, self.down = port, delay, False
        self.endpoint = f"http://{host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(ConnectionError),
            socket.create_connection(("127.0.0.1", self.server.target)) as upstream,
        ):
            answers = threading.Thread(target=self._pump, args=(upstream, self.request, 0), daemon=True)
            answers.start()
            self._pump(self.request, upstream, self.server.delay)
            answers.join()

    def _pump(self, source, sink, delay):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(2**20)) and not self.server.down:
                if delay and data.startswith(METHODS):
                    time.sleep(delay)
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
