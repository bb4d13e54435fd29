"""The server on loopback: the speed of `hard`, the time that `expert` takes a round, many clients at once,
and clients that stall or leave.

    python benchmarks/results.py server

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
from collections.abc import Iterator, Sequence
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
def served(bot: str, *offers: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "callbreak_env", "serve", "--port", "0", "--bot", bot]
    command += [f"--offer={offer}" for offer in offers]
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


def speed(port: int, matches: int) -> dict[str, str]:
    cases = plays(matches)
    with socket.create_connection((HOST, port)) as connection:
        times = np.array([[timed(connection, one)[0] for one in (HI, case[0])] for case in cases * 2])
        with socket.create_connection((HOST, port)) as other, ThreadPoolExecutor(1) as pool:
            searches, beside = pool.submit(lambda: [timed(other, SLOW)[0] for _ in range(matches)]), []
            while not searches.done():
                beside.append(timed(connection, cases[len(beside) % len(cases)][0])[0])
    hi, play = times[len(cases) :].T
    assert np.median(searches.result()) > 5 * np.median(play), "expert no longer searches SLOW: replace it"
    chosen = play[[case[2] for case in cases]]
    return {
        "`/hi`": spread(hi),
        "`/play`, where `hard` has a choice": (
            f"{spread(chosen)}: {np.median(chosen) / np.median(hi):.1f} times `/hi`"
        ),
        "`/play`, while `expert` searches for another client": spread(beside),
    }


def spread(times: Sequence[float]) -> str:
    return f"median {np.median(times):.2f} ms, p99 {np.percentile(times, 99):.1f} ms"


def expert(port: int, rounds: int) -> dict[str, str]:
    hard, longest = make_bot("hard"), []
    with socket.create_connection((HOST, port)) as connection:
        for budget in (ROUND_MS, 500, None):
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
            longest.append(f"{spent.max():.0f} ms")
    return {f"`expert`'s longest of {rounds} rounds, given {ROUND_MS} ms, 500 or none": ", ".join(longest)}


async def load(port: int, server: psutil.Process, clients: int, seconds: float) -> dict[str, str]:
    cases, end = plays(3), clock() + seconds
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
    return {
        f"{clients} clients of `hard` and one of `expert`, for {seconds} s": (
            f"{len(times['hard']):,} moves, {wrong['errors']} errors, {wrong['wrong answers']} wrong; "
            f"{min(memory)} to {max(memory)} MB"
        )
    }


async def flood(port: int, server: psutil.Process, stalled: int, seconds: float) -> dict[str, str]:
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
    start = clock()
    server.terminate()
    while server.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)  # which keeps the stalled clients as they are
    stopped = clock() - start
    for task in stalls:
        task.cancel()
    return {
        f"`/play`, beside {stalled} stalled clients and {len(abandoned):,} abandoned searches": (
            f"{spread(times)}; {min(memory)} to {max(memory)} MB; {len(lives)} stalls dropped"
        ),
        "SIGTERM then stops it in": f"{stopped:.1f} s",
    }


def section(brief: bool = False) -> str:
    with served("hard", "expert") as (port, server):
        rows = speed(port, 1 if brief else 10)
        rows |= asyncio.run(load(port, server, clients=64, seconds=0.5 if brief else 6))
        rows |= asyncio.run(flood(port, server, stalled=200, seconds=0.5 if brief else 12))
    with served("expert", "easy") as (port, _):
        rows |= expert(port, 1 if brief else 5)
    return (
        "## The server\n\nOn loopback, with the clients on the same machine.\n\n"
        "| Measure | Result |\n|---|---|\n" + "".join(f"| {name} | {row} |\n" for name, row in rows.items())
    )
