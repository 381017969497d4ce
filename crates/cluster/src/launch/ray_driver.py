"""Start pregolya's workers as Ray actors, as lines of JSON on standard input say. They end when that input does."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, TextIO

SHUTDOWN_SECONDS = 10


class Worker:
    """Runs a copy of the coordinator's executable, or else this Python. No data of the graph passes through here."""

    def run(self, executable: bytes | None, arguments: list[str], environment: dict[str, str]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pregolya") if executable else Path(sys.executable)
            if executable:
                path.write_bytes(executable)
                path.chmod(0o700)
            process = subprocess.Popen([path, *arguments], env=os.environ | environment, stdin=subprocess.DEVNULL)
            # Linux keeps a running executable, so its file can go at once and is never left behind.
            if sys.platform != "linux":
                process.wait()
        return f"it ended with status {process.wait()}"


class Driver:
    def __init__(self, settings: dict[str, Any], news: TextIO) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        self.ray: Any = ray
        self.news, self.lock = news, threading.Lock()
        self.actors: dict[int, Any] = {}
        self.ray.init(address=settings["address"], logging_level="ERROR")
        self.executable = settings["executable"] and ray.put(Path(settings["executable"]).read_bytes())
        nodes = [int(node["Resources"].get("CPU", 0)) for node in self.ray.nodes() if node["Alive"]]
        fitting = (cpus for cpus in range(max(nodes), 0, -1) if sum(n // cpus for n in nodes) >= settings["workers"])
        self.cpus = settings["threads"] or next(fitting, 1)
        free = self.ray.available_resources().get("CPU", 0)
        self.tell(
            {"ready": {"address": self.ray.util.get_node_ip_address(), "cpus_each": self.cpus, "cpus_free": free}}
        )

    def tell(self, news: object) -> None:
        with self.lock:
            print(json.dumps(news), file=self.news, flush=True)

    def start(self, ticket: int, arguments: list[str], environment: dict[str, str]) -> None:
        options = {"num_cpus": self.cpus, "max_restarts": 0, "scheduling_strategy": "SPREAD"}
        self.actors[ticket] = self.ray.remote(**options)(Worker).remote()
        ending = self.actors[ticket].run.remote(self.executable, arguments, environment).future()
        ending.add_done_callback(lambda end: self.tell({"ended": [ticket, str(end.exception() or end.result())]}))

    def serve(self) -> None:
        for order in map(json.loads, sys.stdin):
            if "arguments" in order:
                self.start(**order)
            elif order["ticket"] in self.actors:
                self.ray.kill(self.actors.pop(order["ticket"]))


def main() -> None:
    # Ray prints the actors' output, which must not get among the news.
    news = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        driver = Driver(json.loads(sys.argv[1]), news)
    except Exception as error:
        advice = "; install it with `pip install ray`" if isinstance(error, ImportError) else ""
        print(json.dumps({"failed": f"{error}{advice}"}), file=news, flush=True)
        return
    driver.serve()
    deadline = threading.Timer(SHUTDOWN_SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()


if __name__ == "__main__":
    main()
