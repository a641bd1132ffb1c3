#!/usr/bin/env python3
"""A stand-in for metrics-server: enough of metrics.k8s.io for the HPA and `kubectl top`.

It polls each kubelet's /metrics/resource. CPU is the rate between the last two distinct
samples of a container, and memory is its latest working set. A pod is listed only when all
of its sampled containers have two samples.
"""

import argparse
import json
import re
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, ClassVar, NamedTuple
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

VERSION = "metrics.k8s.io/v1beta1"
ROUTE = re.compile(rf"/apis/{VERSION}(/namespaces/[^/]+)?/(pods|nodes)(?:/([^/]+))?")
SERIES = re.compile(
    r"^(?:container|node)_(cpu_usage_seconds_total|memory_working_set_bytes)(?:\{(.*)\})? (\S+) (\d+)$",
    re.MULTILINE,
)
KINDS = {"pods": "PodMetrics", "nodes": "NodeMetrics"}
DISCOVERY = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": VERSION,
    "resources": [
        {"name": name, "singularName": "", "namespaced": name == "pods", "kind": kind, "verbs": ["get", "list"]}
        for name, kind in KINDS.items()
    ],
}

Document = dict[str, Any]


class Sample(NamedTuple):
    time: float
    cpu_seconds: float
    memory: int


# (namespace, name) -> container -> (the previous sample if there is one, the latest)
History = dict[tuple[str, str], dict[str, tuple[Sample | None, Sample]]]


def parse(node: str, text: str) -> dict[tuple[str, str, str], Sample]:
    """Map (namespace, pod, container), or ("", node, "") for the node itself, to a Sample."""
    cpu, memory = {}, {}
    for metric, label_text, value, millis in SERIES.findall(text):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', label_text))
        key = (labels.get("namespace", ""), labels.get("pod", node), labels.get("container", ""))
        if metric.startswith("cpu"):
            cpu[key] = (int(millis) / 1000, float(value))
        else:
            memory[key] = int(float(value))
    return {key: Sample(*cpu[key], memory[key]) for key in cpu if key in memory}


def usage(old: Sample, new: Sample) -> dict[str, str]:
    cores = (new.cpu_seconds - old.cpu_seconds) / (new.time - old.time)
    return {"cpu": f"{round(cores * 1e9)}n", "memory": f"{new.memory // 1024}Ki"}


class Metrics:
    def __init__(self, args: argparse.Namespace) -> None:
        tls = ssl.create_default_context(cafile=f"{args.pki}/ca.crt")
        tls.load_cert_chain(f"{args.pki}/admin.crt", f"{args.pki}/admin.key")
        self.opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))
        self.args = args
        self.history: History = {}

    def fetch(self, url: str) -> str:
        with self.opener.open(url, timeout=10) as response:
            return str(response.read(), "utf-8")

    def poll(self) -> None:
        history: History = defaultdict(dict)
        for kubelet in self.args.kubelets:
            node, url = kubelet.split("=", 1)
            try:
                samples = parse(node, self.fetch(f"{url}/metrics/resource"))
            except OSError as error:
                print(f"{node}: {error}")
                continue
            for (namespace, name, container), new in samples.items():
                previous, latest = self.history.get((namespace, name), {}).get(container, (None, None))
                if latest is None or new.cpu_seconds < latest.cpu_seconds:  # new or restarted
                    previous, latest = None, new
                elif new.time > latest.time:
                    previous, latest = latest, new
                history[namespace, name][container] = (previous, latest)
        self.history = dict(history)

    def poll_forever(self) -> None:
        while True:
            self.poll()
            time.sleep(self.args.resolution)

    def items(self, scope: str, resource: str, selectors: dict[str, str]) -> Iterator[Document]:
        """The API server evaluates the selectors; the objects it returns are joined with samples."""
        listing = json.loads(self.fetch(f"{self.args.api}/api/v1{scope}/{resource}?{urlencode(selectors)}"))
        for metadata in (item["metadata"] for item in listing["items"]):
            sampled = self.history.get((metadata.get("namespace", ""), metadata["name"]), {})
            pairs = {name: (old, new) for name, (old, new) in sampled.items() if old is not None}
            if not pairs or len(pairs) < len(sampled):
                continue
            old, new = min(pairs.values(), key=lambda pair: pair[1].time)
            item: Document = {
                "kind": KINDS[resource],
                "apiVersion": VERSION,
                "metadata": {key: metadata[key] for key in ("name", "namespace", "labels") if key in metadata},
                "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(new.time)),
                "window": f"{new.time - old.time:.3f}s",
            }
            if resource == "nodes":
                item["usage"] = usage(old, new)
            else:
                item["containers"] = [{"name": name, "usage": usage(*pair)} for name, pair in pairs.items()]
            yield item

    def answer(self, target: str) -> tuple[int, Document]:
        url = urlsplit(target)
        if url.path == f"/apis/{VERSION}":
            return 200, DISCOVERY
        route = ROUTE.fullmatch(url.path)
        if not route:
            return failure(404, "not found")
        scope, resource, name = route.groups("")
        selectors = {key: value for key, value in parse_qsl(url.query) if key.endswith("Selector")}
        if name:
            selectors = {"fieldSelector": f"metadata.name={name}"}
        try:
            items = list(self.items(scope, resource, selectors))
        except OSError as error:
            return failure(error.code if isinstance(error, HTTPError) else 503, str(error))
        if name:
            return (200, items[0]) if items else failure(404, f"no metrics for {name}")
        return 200, {"kind": f"{KINDS[resource]}List", "apiVersion": VERSION, "metadata": {}, "items": items}


def failure(code: int, message: str) -> tuple[int, Document]:
    return code, {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    metrics: ClassVar[Metrics]

    def do_GET(self) -> None:
        code, document = self.metrics.answer(self.path)
        body = json.dumps(document).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pki", required=True, help="directory with the cluster's certificates")
    parser.add_argument("--api", required=True, help="URL of the API server")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--resolution", type=float, required=True, help="seconds between polls")
    parser.add_argument("kubelets", nargs="+", metavar="NODE=URL")
    args = parser.parse_args()

    # Only the API server's aggregation layer may connect; it has already authorized the caller.
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{args.pki}/proxy-ca.crt")
    tls.load_cert_chain(f"{args.pki}/metrics-api.crt", f"{args.pki}/metrics-api.key")
    tls.verify_mode = ssl.CERT_REQUIRED

    server = ThreadingHTTPServer(("127.0.0.1", args.port), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    Handler.metrics = Metrics(args)
    threading.Thread(target=Handler.metrics.poll_forever, daemon=True).start()
    print(f"listening on port {args.port}")
    server.serve_forever()


if __name__ == "__main__":
    main()
