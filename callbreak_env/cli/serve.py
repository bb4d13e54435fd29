"""`callbreak serve`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from callbreak_env.bots.network import check_reads
from callbreak_env.rules import as_rules

OFFERED = ("easy", "normal", "hard", "coach", "expert")


def command(
    bot: Annotated[str, typer.Option(help="Any bot spec. It answers, and sits at the table.")] = "hard",
    rules: Annotated[str, typer.Option(help="A preset, or text like stars,rounds=3.")] = "tournament",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 7000,
    offer: Annotated[
        list[str] | None,
        typer.Option(
            help="Another bot that /v1/advice may ask: a level, or NAME=SPEC. Repeat it for more.",
            show_default=", ".join(OFFERED),
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            help="An origin whose pages may call the server, such as a tournament's sandbox, or * for all. "
            "Repeat it for more."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the bots that draw at random.")] = 0,
    log_requests: Annotated[bool, typer.Option("--log-requests", help="Print a line a request.")] = False,
) -> None:
    """Serve a bot over HTTP: the tournament protocol, /v1/advice, and the browser game at /."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise ValueError("serving needs FastAPI and uvicorn: pip install 'callbreak-env[serve]'")
    from callbreak_env.server.app import create_app
    from callbreak_env.server.listen import bind, origin_of, run
    from callbreak_env.server.players import DEFAULT, load_players, name_at_the_table
    from callbreak_env.web import site_files

    table_rules, origins = as_rules(rules), [origin_of(text) for text in allow_origin or ()]
    with bind(host, port) as listener:
        typer.echo("Loading the bots. The first start compiles them, which can take a minute.", err=True)
        players = load_players(bot, offer or OFFERED, seed)
        for player in players.values():
            check_reads(player.bot, table_rules)
        seated = name_at_the_table(bot, players[DEFAULT].bot)
        app = create_app(players, table_rules, origins, site_files(served=True), seated)
        run(app, listener, log_requests)
