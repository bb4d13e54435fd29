"""The server on loopback: the speed of `hard`, the time that `expert` takes a round, a minute of load, and
clients that stall or leave.

    python benchmarks/server.py [speed] [expert] [load] [flood]

The client writes prepared bytes to a socket, so that nearly all of the time measured is the server's.
"""

import asyncio
import contextlib
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from callbreak_env import Game, make_bot
from callbreak_env.bots.remote.protocol import CARD_NAMES, CARD_NUMBERS, ROUND_MS, request_for
from callbreak_env.cards import CALL_ZERO

HOST = "127.0.0.1"
HI = b"GET /hi HTTP/1.1\r\nHost: bench\r\n\r\n"
clock = time.perf_counter


@contextlib.contextmanager
def served(bot: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "callbreak_env", "serve", "--port", "0", "--bot", bot]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield int(server.stdout.readline().rpartition(":")[2]), psutil.Process(server.pid)
        finally:
            server.terminate()


def post(route: str, body: object) -> bytes:
    content = json.dumps(body).encode()
    return (
        f"POST {route} HTTP/1.1\r\nHost: bench\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )


SLOW = post(
    "/v1/advice",
    {
        "bot": "expert",
        "hand": "4C 6C 8C QC 2D TD AD 3H KH",
        "calls": [3, 3, 1, 3],
        "played": "8H QH 2H AH 7S AS 4S 2S QS KS 5S 3S TS 2C 8S 3C JS 5C 9S",
    },
)


def timed(connection: socket.socket, request: bytes) -> tuple[float, bytes]:
    """Milliseconds, and the body of the answer."""
    start, response = clock(), b""
    connection.sendall(request)
    while not response.endswith(b"}"):
        response += (chunk := connection.recv(4096))
        assert chunk, f"the server hung up after {response!r}"
    elapsed = 1000 * (clock() - start)
    assert response.startswith(b"HTTP/1.1 200"), response
    return elapsed, response.partition(b"\r\n\r\n")[2]


def plays(matches: int) -> list[tuple[bytes, str, bool]]:
    """Each /play request of some matches, the answer of `hard` in process, and whether it had a choice."""
    hard, found = make_bot("hard"), []
    for seed in range(matches):
        game = Game("tournament", seed=seed)
        while not game.over:
            obs = game.observe(game.turn)
            action = hard.act(obs)
            if not game.calling:
                request = post(*request_for(game.view(game.turn), ROUND_MS))
                found.append((request, CARD_NAMES[action], obs["action_mask"].sum() > 1))
            game.step(action)
    return found


def speed() -> None:
    cases = plays(20)
    with served("hard") as (port, _), socket.create_connection((HOST, port)) as connection:
        times = np.array([[timed(connection, one)[0] for one in (HI, case[0])] for case in cases * 2])
        with socket.create_connection((HOST, port)) as other, ThreadPoolExecutor(1) as pool:
            searches, beside = pool.submit(lambda: [timed(other, SLOW)[0] for _ in range(30)]), []
            while not searches.done():
                beside.append(timed(connection, cases[len(beside) % len(cases)][0])[0])
    hi, play = times[len(cases) :].T
    assert np.median(searches.result()) > 30 * np.median(play), "expert no longer searches SLOW: replace it"
    chosen = play[[case[2] for case in cases]]
    print(f"/hi    median {np.median(hi):.3f} ms, p99 {np.percentile(hi, 99):.2f} ms")
    for name, values in (("all", play), ("with a choice", chosen)):
        print(
            f"/play  median {np.median(values):.3f} ms, p99 {np.percentile(values, 99):.2f} ms: "
            f"{np.median(values) / np.median(hi):.2f} times /hi ({len(values)} requests, {name})"
        )
    print(
        f"/play  median {np.median(beside):.3f} ms, p99 {np.percentile(beside, 99):.2f} ms "
        f"beside searches of {np.median(searches.result()):.0f} ms"
    )


def expert(rounds: int = 15) -> None:
    hard = make_bot("hard")
    with served("expert") as (port, _), socket.create_connection((HOST, port)) as connection:
        for budget in (ROUND_MS, None, 500):
            spent = np.zeros(rounds)
            for number in range(rounds):
                game = Game("tournament,rounds=1", seed=number)
                while not game.over:
                    obs = game.observe(game.turn)
                    if game.turn:
                        game.step(hard.act(obs))
                        continue
                    route, body = request_for(game.view(game.turn), int((budget or 0) - spent[number]))
                    elapsed, answer = timed(
                        connection, post(route, body if budget else body | {"timeBudget": None})
                    )
                    spent[number] += elapsed
                    value = json.loads(answer)["value"]
                    game.step(CALL_ZERO + value if game.calling else CARD_NUMBERS[value])
            print(
                f"expert, timeBudget {budget}: mean {spent.mean():.0f} ms a round, most {spent.max():.0f} ms"
            )


async def _load(port: int, server: psutil.Process, clients: int, seconds: int) -> None:
    cases, end = plays(10), clock() + seconds
    times: dict[str, list[float]] = {"hard": [], "expert": []}
    wrong = {"errors": 0, "wrong answers": 0}

    async def client(name: str, number: int) -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        while (start := clock()) < end:
            request, card, _ = cases[(number := number + 1) % len(cases)]
            writer.write(SLOW if name == "expert" else request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            times[name].append(1000 * (clock() - start))
            wrong["errors"] += not head.startswith(b"HTTP/1.1 200")
            wrong["wrong answers"] += name == "hard" and json.loads(body) != {"value": card}
        writer.close()

    async def watch() -> list[int]:
        memory = []
        for _ in range(6):
            await asyncio.sleep(seconds / 6)
            memory.append(server.memory_info().rss >> 20)
        return memory

    others = [client("hard", 41 * number) for number in range(clients)]
    memory, *_ = await asyncio.gather(watch(), client("expert", 0), *others)
    print(f"{clients} clients of hard and one of expert for {seconds} s: {wrong}; memory in MB {memory}")
    for name, values in times.items():
        median, p99 = np.percentile(values, [50, 99])
        print(f"  {name}: {len(values):,} requests, median {median:.0f} ms, p99 {p99:.0f} ms")


def load() -> None:
    with served("hard") as (port, server):
        asyncio.run(_load(port, server, clients=64, seconds=60))


async def _flood(port: int, server: psutil.Process, stalled: int, seconds: int) -> None:
    """Each stalled client comes back as soon as it is dropped. Half of those who ask `expert` leave at
    once, and half after 0.2 s."""
    hard, lives, times, memory, abandoned = plays(1)[0][0], [], [], [], []

    async def stall(sent: bytes) -> None:
        while True:
            start, (reader, writer) = clock(), await asyncio.open_connection(HOST, port)
            with contextlib.closing(writer), contextlib.suppress(ConnectionResetError):
                writer.write(sent)
                await reader.read()
            lives.append(clock() - start)

    async def abandon(patience: float) -> None:
        while True:
            _, writer = await asyncio.open_connection(HOST, port)
            writer.write(SLOW)
            asyncio.get_running_loop().call_later(patience, writer.close)
            abandoned.append(patience)
            await asyncio.sleep(0.004)

    def live(request: bytes) -> float:
        start = clock()
        with socket.create_connection((HOST, port)) as connection:
            timed(connection, request)
        return 1000 * (clock() - start)

    halves = (b"", SLOW[:20], SLOW[:-20], SLOW[:-20])
    stalls = [asyncio.create_task(stall(halves[number % 4])) for number in range(stalled)]
    floods = [asyncio.create_task(abandon(patience)) for patience in (0, 0.2)]
    for _ in range(6):
        end = clock() + seconds / 6
        while clock() < end:
            times.append(await asyncio.to_thread(live, hard))
            await asyncio.sleep(0.05)
        memory.append(server.memory_info().rss >> 20)
    for task in floods:
        task.cancel()
    await asyncio.sleep(0.3)
    after, start = await asyncio.to_thread(live, SLOW), clock()
    print(
        f"{stalled} stalled connections and {len(abandoned):,} abandoned requests to expert in {seconds} s: "
        f"memory in MB {memory}\n  hard: {len(times)} requests, median {np.median(times):.0f} ms, slowest "
        f"{max(times):.0f} ms\n  expert, just after the flood: {after:.0f} ms\n"
        f"  {len(lives)} stalled connections dropped, after at most {max(lives):.1f} s"
    )
    server.terminate()
    while server.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)  # which keeps the stalled clients as they are
    print(f"  SIGTERM stops it in {clock() - start:.1f} s")
    for task in stalls:
        task.cancel()


def flood() -> None:
    with served("hard") as (port, server):
        asyncio.run(_flood(port, server, stalled=200, seconds=36))


if __name__ == "__main__":
    parts = {"speed": speed, "expert": expert, "load": load, "flood": flood}
    for part in sys.argv[1:] or parts:
        parts[part]()
