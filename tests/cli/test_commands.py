import io
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pexpect
import pytest
from rich.progress import Progress

import callbreak_env
from callbreak_env.arena import EVALUATION_SEED, adaptation, benchmark, compare, evaluate, suite
from callbreak_env.cli import dataset, main
from callbreak_env.policy.checkpoint import shipped
from callbreak_env.records import read_records

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
BOT = """
from callbreak_env import make_bot
normal, calls = make_bot("normal"), iter(range(2000))
def play(obs):
    print("thinking")
    if next(calls, None) is None:
        raise {}
    return normal.act(obs)
"""


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in an empty folder, and returns its exit status or message, and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(command, *more):
        monkeypatch.setattr(sys, "argv", ["callbreak", *command.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def test_eval_prints_what_python_returns(run):
    status, out = run("eval HARD normal --matches 40 --rules tournament --seed 2 --json")
    result = evaluate("HARD", matches=40, rules="tournament", seed=2)
    assert (status, out) == (0, result.as_json() + "\n")
    assert json.loads(out)["margin"] == vars(result.margin)
    assert run("eval HARD --matches 40 --rules tournament --seed 2") == (0, f"{result}\n")


def test_eval_twice_saves_each_match_once(run):
    first = run(command := "eval easy --matches 8 --rules rounds=1 --record a.jsonl")
    with pytest.warns(UserWarning, match="already in a.jsonl"):
        assert run(command) == first
    assert len(list(read_records("a.jsonl"))) == 8


def test_eval_seats_any_four_bots_and_saves_its_work(run):
    status, out = run("eval easy normal random easy:kiran --matches 8 --record a/b.jsonl --html c/d.html")
    assert (status, out.splitlines()[0]) == (0, "easy against normal, random and easy:kiran")
    assert next(read_records("a/b.jsonl")).players == ("easy", "normal", "random", "easy:kiran")
    assert "<h1>easy against normal" in Path("c/d.html").read_text(encoding="utf-8")


def test_pools_and_groups_are_those_of_python(run):
    settings, options = {"matches": 40, "rules": "rounds=1"}, "--matches 40 --rules rounds=1 --json"
    pooled = evaluate("easy", {"normal": 3, "random": 1}, **settings).as_json() + "\n"
    for pool in ("normal=3,random=1", "normal=3 random"):
        assert run(f"eval easy {pool} {options}") == (0, pooled)
    Path("lr=1").mkdir()
    for seed, level in enumerate(("hard", "hard-v1")):
        shutil.copy(shipped(level), f"lr=1/s{seed}.safetensors")
    runs = sorted(map(str, Path("lr=1").iterdir()))
    groups = {"mine": runs, "rules": ["easy", "normal", "random"], runs[0]: runs[0]}
    grouped = compare(groups, {"easy": 1, "normal": 1}, **settings).as_json() + "\n"
    command = f"compare mine=lr=1/s* rules=easy,normal rules=random {runs[0]} --against easy,normal {options}"
    assert run(command) == (0, grouped)


def test_compare_and_league(run):
    compared = json.loads(run("compare normal random --against easy --matches 40 --json")[1])
    assert compared["against"] == ["easy"] * 3 and compared["differences"][0]["margin"]["low"] > 0
    status, out = run("league random easy --matches 40")
    assert status == 0 and "1. easy" in out and "2. random" in out


@pytest.mark.parametrize(
    ("name", "status"), [("RuntimeError", "raised RuntimeError"), ("KeyboardInterrupt", "130")]
)
def test_results_so_far_outlast_a_failing_bot_or_ctrl_c(run, name, status):
    Path(f"bot_{name}.py").write_text(BOT.format(name))
    ended, out = run(f"eval bot_{name}:play --rules rounds=1 --json --html kept.html --csv kept.csv")
    assert status in str(ended) and (json.loads(out)["matches"], json.loads(out)["complete"]) == (128, False)
    assert "(unfinished)</h1>" in Path("kept.html").read_text(encoding="utf-8")
    assert Path("kept.csv").read_text().count(',"unfinished"\n') == 2 * 32


def test_part_of_a_result_never_replaces_a_finished_one(run):
    options = "--rules rounds=1 --seed 0 --html a.html --csv a.csv"
    assert "unfinished" not in run(f"eval easy --matches 8 {options}")[1]
    finished = {path: path.read_text(encoding="utf-8") for path in Path().iterdir()}
    Path("bot_fails.py").write_text(BOT.format("RuntimeError"))
    assert "(unfinished)" in run(f"eval bot_fails:play {options}")[1]
    for path, text in finished.items():
        assert path.read_text(encoding="utf-8") == text and "unfinished" not in text
        assert "unfinished" in Path(f"a.unfinished{path.suffix}").read_text(encoding="utf-8")


def test_the_commands_deal_what_python_does_by_default(run):
    for command in ("eval easy", "compare easy normal", "league easy normal"):
        assert json.loads(run(f"{command} --matches 4 --json")[1])["seed"] == EVALUATION_SEED


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "utf-16"])
def test_names_survive_a_pipe_of_any_encoding(run, monkeypatch, encoding):
    def piped(*command):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), encoding))
        assert run(*command)[0] == 0
        return pipe.getvalue()

    Path("piped.jsonl").write_bytes(piped("replay --json", FIXTURE))
    assert list(read_records("piped.jsonl")) == [next(read_records(FIXTURE))]
    assert "?" not in piped("replay", FIXTURE).decode(encoding)
    Path("bot_piped.py").write_text("def माया(obs): return obs['action_mask'].argmax()", encoding="utf-8")
    assert json.loads(piped("eval bot_piped:माया --matches 4 --json"))["players"][0] == "bot_piped:माया"


def test_a_csv_has_a_byte_order_mark_only_where_a_name_needs_one(run):
    assert run("compare easy normal --matches 8 --csv a/b.csv")[0] == 0
    assert Path("a/b.csv").read_bytes() == compare(["easy", "normal"], matches=8).as_csv().encode()
    Path("bot_named.py").write_text("def माया(obs): return obs['action_mask'].argmax()", encoding="utf-8")
    assert run("eval bot_named:माया --matches 4 --csv c.csv")[0] == 0
    assert re.match('\ufeffbot,.*\n"bot_named:माया",0,0,', Path("c.csv").read_text(encoding="utf-8"))


def test_benchmark_prints_what_python_returns(run, monkeypatch):
    monkeypatch.setattr(suite, "DEALS", 2)
    result = benchmark("easy")
    assert run("benchmark easy --json") == (0, result.as_json() + "\n")
    assert run("benchmark easy") == (0, f"{result}\n")


def test_benchmark_takes_a_suite_and_writes_a_page(run, monkeypatch):
    monkeypatch.setattr(adaptation, "DEALS", 2)
    result = benchmark("easy", "adaptation")
    assert run("benchmark easy --suite Adaptation --json --html a.html") == (0, result.as_json() + "\n")
    assert Path("a.html").read_text(encoding="utf-8") == result.as_html()


def test_dataset_makes_one_once_with_a_bar_for_each_stage(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(dataset, "progress_bar", lambda: bar)
    bar = Progress(disable=True)
    status, out = run("dataset Normal --matches 2")
    assert status == 0 and "callbreak/normal-2-v0: 2 episodes, 140 steps" in out
    assert [task.finished for task in bar.tasks] == [True, True]
    written = (file := tmp_path / "callbreak/normal-2-v0/data/main_data.hdf5").stat().st_mtime_ns
    assert run("dataset normal --matches 2") == (0, out) and file.stat().st_mtime_ns == written


def test_the_version_is_the_same_everywhere(run):
    root = Path(__file__).parents[2]
    version = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert callbreak_env.__version__ == version
    assert run("--version") == (0, f"callbreak-env {version}\n")
    assert f"version: {version}" in (root / "CITATION.cff").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("eval hrad", "Did you mean 'hard'"),
        ("eval easy ,", "pool of opponents is empty"),
        ("eval easy normal=x", "no number after its ="),
        ("compare easy=normal,random easy", "both a bot and the name of a group"),
        ("compare mine= easy", "the group 'mine' is empty"),
        ("compare mine=runs/* easy", "nothing matches runs/*"),
        ("eval easy --html notes.txt", "ends in .html"),
        ("eval easy --record notes.txt", "something other than records"),
        ("eval easy --csv notes.txt", "ends in .csv"),
        ("eval easy --html notes.txt/a.html", "cannot write to notes.txt/a.html"),
        (f"eval easy --csv {'a' * 260}.csv", "name too long"),
        ("eval easy --html a.html --record a.html", "would replace the records"),
        ("benchmark hrad", "Did you mean 'hard'"),
        ("benchmark easy --workers 0", "workers must be"),
        ("benchmark easy --suite adaption", "Did you mean 'adaptation'"),
        ("benchmark easy --html notes.txt", "ends in .html"),
        ("dataset hard", "Did you mean 'hard-v1'"),
        ("compare easy", "from 2 to 32 bots"),
        ("league easy normal --precision 0", "precision must be"),
        ("plot .", "there is no metrics.jsonl"),
        ("plot notes.txt", "notes.txt, line 1: it is not a JSON object"),
        ("replay notes.txt", "notes.txt, line 1: it is cut off or is not JSON"),
        ("replay missing.jsonl", "No such file"),
    ],
)
def test_bad_input_gets_one_message(run, command, message):
    Path("notes.txt").write_text("mine")
    status, out = run(command)
    assert message in status and not out
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"notes.txt": "mine"}


def test_a_tiny_precision_plays_to_the_limit(run):
    assert json.loads(run("eval easy --precision 1e-200 --matches 8 --json")[1])["matches"] == 8


def test_an_unwritable_folder_is_refused_before_the_first_match(run, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.NamedTemporaryFile", refuse)  # no real folder refuses root
    assert "a.html (Permission denied)" in run("eval easy --html a.html --record a.jsonl")[0]
    assert not list(Path().iterdir())


def test_a_tilde_is_the_home_folder_in_every_path(run, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert run("eval easy --matches 4 --html=~/a.html --csv=~/a.csv --record=~/a.jsonl")[0] == 0
    write_run("home/run", [{"minutes": 1, "margin": 0.1}])
    for command in ("replay ~/a.jsonl", "plot mine=~/run --out=~/a.svg", "export-web ~/site"):
        assert run(command)[0] == 0
    Path("home/a.toml").write_text("minuets = 1")
    assert "Did you mean 'minutes'" in run("train --config=~/a.toml")[0]
    assert [path.name for path in Path().iterdir()] == ["home"] and len(list(Path("home").glob("[!.]*"))) == 7


@pytest.mark.parametrize(
    "command", ["eval", "eval easy --html", "replay", "plot", "play --record", "export-web", "train --config"]
)
def test_escape_codes_in_a_name_stay_text(run, command):
    Path(name := "\x1b[2J\x9b\r.txt").write_text("mine")
    message = run(command, name)[0]
    assert r"\x1b[2J\x9b\r.txt" in message and message.isprintable()


def test_escape_codes_stay_text_when_all_goes_well(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    for command in ("export-web", "play --level easy --record"):
        status, out = run(command, f"\x1b[2J{command}")
        assert status == 0 and r"\x1b[2J" in out and "\x1b" not in out


def write_run(name, rows):
    Path(name).mkdir()
    Path(name, "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + '{"minutes": 9')


def test_plot_draws_each_run_and_tolerates_a_cut_off_line(run):
    rows = [
        {"minutes": n / 2, "rounds": 1000 * n, "entropy": 1 / (n + 1), "kl": float("nan")} for n in range(9)
    ]
    for row in rows[::2]:
        row |= {"margin": row["minutes"] / 10, "margin_error": 0.02}
    write_run("a&b", rows)
    write_run("young", rows[1:2])
    assert run("plot a&b young --out plots/curve.svg") == (0, "Wrote plots/curve.svg\n")
    svg = ElementTree.parse("plots/curve.svg")
    texts = {text.text for text in svg.findall(".//{*}text")}
    assert {"a&b", "young", "Entropy"} <= texts and not any("KL" in text for text in filter(None, texts))
    lines = [line for line in svg.findall(".//{*}path") if "stroke-width: 1.5" in line.get("style", "")]
    margin, entropy, young = (re.findall(r"[ML] \S+ (\S+)", line.get("d")) for line in lines)
    heights = list(map(float, margin))
    assert (len(margin), len(entropy), len(young)) == (5, 9, 1) and heights == sorted(heights, reverse=True)
    assert "ends in .svg" in run("plot young --out young/metrics.jsonl")[0]


def test_plot_draws_a_group_as_its_runs_under_their_mean(run):
    for seed, points in enumerate((3, 5)):
        write_run(f"s{seed}", [{"steps": 10 * n, "margin": n * seed / 10} for n in range(points)])

    def drawn(command):
        assert run(command)[0] == 0
        svg = ElementTree.parse("curve.svg")
        styles = [(line.get("style", ""), line.get("d").count("L") + 1) for line in svg.findall(".//{*}path")]
        bold, faint = ([n for style, n in styles if f"stroke-width: {w}" in style] for w in (1.5, 0.6))
        return bold, faint, {text.text for text in svg.findall(".//{*}text")}

    bold, faint, texts = drawn("plot mine=s* --x steps")
    assert (bold, faint) == ([3], [3, 5]) and {"mine: mean and range of 2 runs", "Steps"} <= texts
    assert not any("Entropy" in text for text in texts)
    assert drawn("plot mine=s* --apart")[:2] == ([3, 5], [])


def test_a_plot_keeps_names_as_text_and_repeats_exactly(run):
    names = ["_first", "$x^$", "माया"]
    for name in names:
        write_run(name, [{"minutes": 1, "rounds": 1, "margin": 0.1}])
    for out in ("a.svg", "b.svg"):
        assert run("plot --out", out, *names)[0] == 0
    assert set(names) <= {text.text for text in ElementTree.parse("a.svg").findall(".//{*}text")}
    assert Path("a.svg").read_bytes() == Path("b.svg").read_bytes()


def test_without_matplotlib_a_page_has_its_tables_and_the_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert run("eval easy --matches 8 --html a.html")[0] == 0
    page = Path("a.html").read_text(encoding="utf-8")
    assert "<table>" in page and "<svg" not in page and "callbreak-env[plot]" in page
    assert "pip install 'callbreak-env[plot]'" in run("plot .")[0]


def test_plot_hides_and_merges_no_point(run):
    margins = [-8, *(n % 2 / 10 for n in range(1000))]
    write_run("long", [{"steps": n, "margin": margin} for n, margin in enumerate(margins)])
    assert run("plot long")[0] == 0
    svg = ElementTree.parse("curve.svg")
    (line,) = (line for line in svg.findall(".//{*}path") if "stroke-width: 1.5" in line.get("style", ""))
    heights, frame = list(map(float, re.findall(r"[ML] \S+ (\S+)", line.get("d")))), svg.find(".//{*}rect")
    assert len(heights) == 1001 and 0 < max(heights) - float(frame.get("y")) < float(frame.get("height"))


def test_replay_prints_a_match_a_position_or_a_count(run):
    assert run("replay", FIXTURE)[1].endswith("Won by seat 2\n")
    assert run("replay --match 2", FIXTURE)[1].endswith("The match is unfinished\n")
    assert run("replay --move 6 --seat 2", FIXTURE)[1].endswith("Move 6 of 112. Seat 1 played AC\n")
    assert run("replay --check --json", FIXTURE) == (0, '{"matches": 2}\n')
    assert "has no match 3: it holds 2" in run("replay --match 3", FIXTURE)[0]
    assert "--move must be a whole number from 0 to 112" in run("replay --move 113", FIXTURE)[0]


@pytest.mark.slow
def test_replay_steps_in_a_terminal():
    arguments = ["-m", "callbreak_env", "replay", str(FIXTURE)]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120) as child:
        child.expect("Move 0 of 112")
        for key, move in [
            ("b", 0),
            ("\r", 1),
            ("\x1b[B", 4),
            ("\x1b[D", 3),
            ("r", 56),
            ("b", 55),
            ("R", 0),
            ("q", None),
        ]:
            child.expect("q: quit")
            child.waitnoecho()
            child.send(key)
            child.expect(pexpect.EOF if move is None else f"Move {move} of")
    assert child.exitstatus == 0


@pytest.mark.parametrize(("page", "printed"), [("evaluation", "easy is better"), ("records", "(2800, 65)")])
def test_the_manuals_examples_run(run, capsys, monkeypatch, tmp_path, page, printed):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert printed in capsys.readouterr().out
    for line in re.findall(r"```json\n(.*?)```", text, re.DOTALL):
        Path("typed.jsonl").write_text(line, encoding="utf-8")
        assert run("replay typed.jsonl --check")[0] == 0
