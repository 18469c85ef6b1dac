"""Cameras on loopback: a real RTSP server (mediamtx) with a publisher, and MJPEG over HTTP."""

import base64
import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av

from tests.support.faces import encoded
from tests.support.service import free_port, require, until

USER, PASSWORD = "viewer", "camera-pass-5d1c"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Certificate:
    """Self-signed. By default it names no address, as a camera's own seldom does."""

    def __init__(self, folder, names="DNS:camera.invalid"):
        folder.mkdir(parents=True, exist_ok=True)
        self.file, self.key = folder / "certificate.pem", folder / "key.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=camera"
        files = ["-out", self.file, "-keyout", self.key, "-addext", f"subjectAltName={names}"]
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        self.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.file.read_text())).hexdigest()


class RtspCamera:
    """Shows `images` in a loop at `url`, from `start` until `stop`. Assign to `images` to change the scene."""

    def __init__(self, folder, images, rate=10, certificate=None):
        self._program = shutil.which(os.environ.get("MEDIAMTX", "mediamtx"))
        require(self._program, "mediamtx")
        self.images, self.rate, self.port = images, rate, free_port()
        self.url = self._source = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/door"
        folder.mkdir(parents=True, exist_ok=True)
        self._config = folder / "mediamtx.yml"
        user = {"user": USER, "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [user],
            "paths": {"door": {}},
        }
        if certificate:
            port = free_port()
            self.url = f"rtsps://{USER}:{PASSWORD}@127.0.0.1:{port}/door"
            files = {"rtspServerCert": str(certificate.file), "rtspServerKey": str(certificate.key)}
            settings |= files | {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
        self._config.write_text(json.dumps(settings))
        self._process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([self._program, self._config], stdout=subprocess.DEVNULL)
        until(lambda: listens(self.port))
        self._stopped, publishing = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._publish, args=[publishing], daemon=True)
        self._publisher.start()
        assert publishing.wait(60)
        return self

    def stop(self):
        """Cuts the stream. `start` brings it back at the same address."""
        self._stopped.set()
        self._publisher.join()
        self._process.kill()
        self._process.wait()

    def _publish(self, publishing):
        with av.open(self._source, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as container:
            options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(self.rate), "threads": "1"}
            stream = container.add_stream("libx264", rate=self.rate, options=options)
            stream.codec_context.width, stream.codec_context.height = self.images[0].size
            began = time.monotonic()
            for number in count():
                images = self.images
                container.mux(stream.encode(av.VideoFrame.from_image(images[number % len(images)])))
                publishing.set()
                if self._stopped.wait(began + (number + 1) / self.rate - time.monotonic()):
                    return


class MjpegCamera(ThreadingHTTPServer):
    """Shows `images` in a loop at `url`. With none, it keeps the connection and sends nothing."""

    def __init__(self, images, rate=10, certificate=None):
        super().__init__(("127.0.0.1", 0), _MjpegHandler)
        self.images, self.rate, self.stopped = images, rate, threading.Event()
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.server_port}/video"
        self.requests = []  # the headers of each
        if certificate:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate.file, certificate.key)
            self.socket, self.url = context.wrap_socket(self.socket, server_side=True), f"https{self.url[4:]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        allowed = self.headers["Authorization"] == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        self.send_response(200 if allowed else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for number in count():
                if not allowed or self.server.stopped.wait(1 / self.server.rate):
                    return
                if images := self.server.images:
                    jpeg = encoded(images[number % len(images)], "JPEG", quality=92)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")

    def log_message(self, *_):
        pass
