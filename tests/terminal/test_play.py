"""`callbreak play`, through a pseudo-terminal and through pipes."""

import io
import os
import re
import signal
import subprocess
import sys

import pexpect
import pytest
from rich.console import Console

from callbreak_env import Game, make_bot
from callbreak_env.cards import card_name, parse_card
from callbreak_env.records import read_records
from callbreak_env.terminal import Match

PLAY = [sys.executable, "-m", "callbreak_env", "play", "--seed", "1"]
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
PROMPTS = [r"Your call, 1 to \d+> ", "Your card> ", pexpect.EOF]


def start(folder, *options):
    settings = {key: value for key, value in os.environ.items() if key not in ("NO_COLOR", "COLUMNS")}
    child = pexpect.spawn(
        PLAY[0],
        [*PLAY[1:], "--pause", "0", *options],
        cwd=folder,
        env=settings | {"TERM": "xterm"},
        dimensions=(24, 80),
        encoding="utf-8",
        timeout=120,
    )
    child.delaybeforesend, child.logfile_read = None, io.StringIO()
    return child


def answer(child, typed):
    """What is printed between typing this and the next prompt."""
    child.sendline(typed)
    child.expect(PROMPTS)
    return COLOUR.sub("", child.before)


def legal_in(screen):
    return re.findall(r"\[(\w+[♣♦♥♠])\]", screen.rpartition("Hand")[2])


def test_a_whole_match_with_typos(tmp_path):
    child = start(tmp_path, "--rules", "tournament")
    child.expect(PROMPTS)
    for typo in ("three", "0", "9", "", "AS", "9" * 500):
        assert "Call a number from 1 to 8" in answer(child, typo)
    assert re.search(r"Hint: call \d, for about [\d.]+ tricks", answer(child, " HINT "))
    screen = answer(child, "3")
    assert "'11h' is not a card" in answer(child, "11h")
    assert "'[red]x[/]' is not a card" in answer(child, "[red]x[/]")
    assert "Play one of" in answer(child, "2c")
    assert "Total" in answer(child, "score")
    assert re.search(r"Hint: (\S+),", answer(child, "hint"))[1] in legal_in(screen)

    chosen, typed = [], []
    while child.match is not pexpect.EOF:
        if child.match_index == 0:
            screen = answer(child, "3")
            continue
        card = legal_in(screen)[0]
        letters = card.translate(str.maketrans("♣♦♥♠", "CDHS"))
        hearts_ten = ["10h", "TH"]["10h" in typed]
        typed.append(hearts_ten if letters == "10H" else [card, letters, letters.lower()][len(typed) % 3])
        chosen.append(parse_card(card))
        screen = answer(child, typed[-1])
    child.close()

    [record] = read_records(tmp_path / "matches.jsonl")
    game, transcript = record.game(), child.logfile_read.getvalue()
    assert (child.exitstatus, game.over, record.players) == (0, True, ("You", "Pasang", "Kiran", "Maya"))
    assert {"10h", "TH"} <= set(typed)
    tricks = [trick for past in game.history for trick in past.tricks]
    assert [card for trick in tricks for seat, card in trick if seat == 0] == chosen
    assert re.findall(r"Total +(.*?) *\r", screen)[-1].split() == [f"{total:.1f}" for total in game.totals]
    assert f"{record.players[game.winners[0]]} won the match" in screen
    lines = COLOUR.sub("", transcript).splitlines()
    for seat, name in enumerate(record.players):
        assert lines.count(f"  {name} won the trick.") == sum(past.won[seat] for past in game.history)
    assert max(len(line) for line in lines if "99999" not in line) <= 80
    assert len(set(re.findall(r"\x1b\[(\d+)m\w+[♣♦♥♠]", transcript))) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "leave",
    [
        lambda child: child.sendeof(),
        lambda child: child.sendintr(),
        lambda child: child.kill(signal.SIGHUP),
    ],
    ids=["end of input", "Ctrl-C", "closed window"],
)
def test_leaving_saves_the_match_so_far(tmp_path, leave):
    child = start(tmp_path, "--level", "easy")
    child.expect(PROMPTS)
    answer(child, "4")
    leave(child)
    child.expect("Saved the match so far in matches.jsonl")
    assert child.wait() == 0
    [record] = read_records(tmp_path / "matches.jsonl")
    assert record.game().calls[0] == 4


@pytest.mark.slow
def test_piped_input_from_windows_adds_to_the_record(tmp_path):
    for typed in ("\ufeff４ \r\nquit\r\n".encode(), b"\xff\n call 4\n"):
        subprocess.run(PLAY, input=typed, cwd=tmp_path, check=True, capture_output=True)
    assert [record.game().calls[0] for record in read_records(tmp_path / "matches.jsonl")] == [4, 4]


def test_a_file_of_something_else_is_refused_before_the_match(tmp_path):
    (tmp_path / "notes.txt").write_text("milk")
    done = subprocess.run([*PLAY, "--record", "notes.txt"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, (tmp_path / "notes.txt").read_text()) == (1, "", "milk")
    assert "name another file" in done.stderr


def test_hidden_calls_stay_hidden_and_enter_plays_a_forced_card(monkeypatch):
    game, output = Game("hidden_calls,must_win,rounds=1,score_scale=10", seed=1, dealer=0), io.StringIO()
    before_the_call = []

    def type_in(_prompt):
        if game.calling:
            before_the_call.append(output.getvalue())
            return "2"
        legal = game.legal_actions()
        return "" if len(legal) == 1 else "play " + legal_in(output.getvalue())[0]

    monkeypatch.setattr("builtins.input", type_in)
    Match(game, [make_bot("normal")] * 3, Console(file=output, markup=False), 0).play()
    assert re.findall(r"called.*", before_the_call[0]) == ["called"] * 3
    assert re.findall(r"Total +(.*?) *\n", output.getvalue())[0].split() == [f"{t:.0f}" for t in game.totals]


def test_a_bot_that_wants_history_gets_it(monkeypatch):
    game, easy, seen = Game("rounds=2", seed=0), make_bot("easy"), []

    class Rememberer:
        history = True

        def act(self, obs):
            shown = game.observe(game.turn, history=True)
            assert all((obs[key] == shown[key]).all() for key in ("moves", "habits"))
            seen.append(obs["habits"].any())
            return easy.act(obs)

    monkeypatch.setattr(
        "builtins.input", lambda _: "2" if game.calling else card_name(game.legal_actions()[0])
    )
    Match(game, [Rememberer()] * 3, Console(file=io.StringIO()), 0).play()
    assert seen == [False] * 42 + [True] * 42
