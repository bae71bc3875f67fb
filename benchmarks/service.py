"""16 HTTP clients verify for a minute, with 1,000 enrolled: `python -m benchmarks.service [SECONDS]`.

The server has one worker. Throughput is given by the clock and for each CPU second of the process that does
the work, which other load on the machine disturbs less.
"""

import argparse
import json
import os
import re
import secrets
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import voxatom
from benchmarks.harness import VOXATOM
from benchmarks.voiceprints import crowded, ten_seconds

CLIENTS = 16


def in_process(gallery: voxatom.Gallery, audio: bytes, seconds: float) -> dict[str, float]:
    calls, start, cpu = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() < start + seconds:
        calls += bool(gallery.verify("john", audio))
    return _rates(calls, time.perf_counter() - start, time.process_time() - cpu)


def over_http(
    server: psutil.Process, address: str, token: str, audio: bytes, seconds: float
) -> dict[str, object]:
    def call_until(end: float) -> list[tuple[bool, float]]:
        answers = []
        while (sent := time.perf_counter()) < end:
            response = client.post("/verify", data={"name": "john"}, files={"audio": audio})
            answers.append((response.json().get("decision") == "accept", time.perf_counter() - sent))
        return answers

    headers, memory = {"Authorization": f"Bearer {token}"}, []
    with (
        httpx2.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client,
        ThreadPoolExecutor(CLIENTS) as threads,
    ):
        start, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        clients = [threads.submit(call_until, start + seconds) for _ in range(CLIENTS)]
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(server.memory_info().rss >> 20)
        accepted, waits = np.transpose([answer for one in clients for answer in one.result()])
    rates = _rates(len(accepted), time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu)
    slowest = round(1000 * np.quantile(waits, 0.99))
    return rates | {"errors": int((accepted == 0).sum()), "p99_ms": slowest, "memory_mb": memory}


def _rates(calls: int, seconds: float, cpu_seconds: float) -> dict[str, float]:
    return {
        "calls": calls,
        "a_second": round(calls / seconds, 1),
        "a_cpu_second": round(calls / cpu_seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=60)
    seconds, token = parser.parse_args().seconds, secrets.token_hex()
    threadpool_limits(1)
    with TemporaryDirectory() as name:
        gallery = crowded(Path(name, "voices.db"), 1000)
        audio = ten_seconds("john-2", Path(name)).read_bytes()
        assert gallery.verify("john", audio)
        command = [*VOXATOM, "serve", "--gallery", gallery.path, "--port=0", "--jobs=1"]
        environment = os.environ | {"VOXATOM_TOKEN": token}
        with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                print("In process:", json.dumps(in_process(gallery, audio, seconds / 6)))
                print("Over HTTP: ", json.dumps(over_http(server, address, token, audio, seconds)))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
