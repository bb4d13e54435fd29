"""The site's files: those in `static/`, and the four that are made here."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy

from callbreak_env.arrays import Array
from callbreak_env.bots import built_in, lookup, make_bot, neural
from callbreak_env.heuristics.players import WORTH_TABLES
from callbreak_env.observations import habits, option_fields
from callbreak_env.policy import calls, rollout
from callbreak_env.policy.policy import LEANING, Policy
from callbreak_env.policy.reward import WIN
from callbreak_env.rules import (
    BIG_CALL,
    MAX_EXTRA_ROUNDS,
    MAX_ROUNDS,
    PRESETS,
    SCORING_RULES,
    SCORINGS,
    Rules,
)
from callbreak_env.search import deals, judgement, lookahead

STATIC = Path(__file__).parent / "static"
_SERVED = (".html", ".css", ".js", ".svg", ".png", ".webmanifest")


def _scoring(rules: Rules) -> str:
    """The values of its scoring rules, as JavaScript joins them."""
    return ",".join(str(getattr(rules, name)).lower() for name in SCORING_RULES)


def _constants(name: str, served: bool, last_call_weight: float) -> bytes:
    """`engine/constants.js`: the numbers that Python owns. `constants.d.ts` gives their types."""
    values = {
        "NETWORK_NAME": name,
        "HAS_SERVER": served,
        "PRESETS": {preset: asdict(rules) for preset, rules in PRESETS.items()},
        "MAX_ROUNDS": MAX_ROUNDS,
        "MAX_EXTRA_ROUNDS": MAX_EXTRA_ROUNDS,
        "BIG_CALL": BIG_CALL,
        "SCORING_RULES": SCORING_RULES,
        "SCORES": {_scoring(rules): rules.scores.tolist() for rules in SCORINGS},
        "PERSONALITIES": lookup.PERSONALITIES,
        **{name: table.tolist() for name, table in WORTH_TABLES.items()},
        "LEAN": built_in.LEAN,
        "LEANING": LEANING.tolist(),
        "HOPELESS": calls.HOPELESS,
        "CALL_TEMPERATURE": calls.CALL_TEMPERATURE,
        "LAST_CALL_WEIGHT": last_call_weight,
        "WIN": WIN,
        "RIVAL": {"room": calls.ROOM, "call": calls.USUAL_CALL, "spreads": calls.SPREADS},
        "HABITS": {
            "usual": habits.USUAL,
            "scale": habits.SCALE,
            "prior": habits.PRIOR,
            "kept": habits.KEPT,
            "early": habits.EARLY,
        },
        "ROLLOUT": {
            "position": rollout.POSITION_ROWS._asdict(),
            "card": rollout.CARD_ROWS._asdict(),
            "positionFeatures": rollout.POSITION_FEATURES,
            "cardFeatures": rollout.CARD_FEATURES,
            "outOfReach": rollout.OUT_OF_REACH,
            "trunk": rollout.TRUNK,
            "scorer": rollout.SCORER,
            "mix": rollout.MIX,
        },
        "SEARCH": {
            "candidates": lookahead.CANDIDATES,
            "stages": lookahead.STAGES,
            "pointsALogit": lookahead.POINTS_A_LOGIT,
            "priorDeals": lookahead.PRIOR_DEALS,
            "window": lookahead.WINDOW,
            "upperBound": lookahead.UPPER_BOUND,
            "minGain": lookahead.MIN_GAIN,
        },
        "DEALER": {
            "pool": judgement.POOL,
            "callNoise": deals.CALL_NOISE,
            "oddCall": deals.ODD_CALL,
            "ruledOut": deals.RULED_OUT,
        },
        "JUDGEMENT": {
            "deals": judgement.DEALS,
            "trust": judgement.TRUST,
            "leastGain": judgement.LEAST_GAIN,
            "errors": judgement.ERRORS,
            "leastCost": judgement.LEAST_COST,
            "matchShare": judgement.MATCH_SHARE,
        },
        "COLUMNS": {name: at._asdict() for name, at in option_fields.COLUMNS.items()},
    }
    return "".join(f"export const {key} = {json.dumps(value)};\n" for key, value in values.items()).encode()


def _in_halves(tensors: Mapping[str, Array]) -> bytes:
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(array, np.float16) for name, array in tensors.items()}
    )


def _weights(policy: Policy) -> bytes:
    """The policy's layers alone, with no critic and nothing of how they were trained."""
    tensors = {f"{name}.weight": weight.T for name, weight in policy.layers.weights.items()}
    tensors |= {f"{name}.bias": bias for name, bias in policy.layers.biases.items()}
    return _in_halves(tensors)


def _integrity(data: bytes) -> str:
    """A hash in the form that `fetch` checks."""
    return f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}"


def site_files(bot: str = "hard", served: bool = False) -> dict[str, bytes]:
    """Every file of the static site, by relative path.

    The network of `bot` plays the hard level and guides the coach. If it is `served`, the page asks
    its server for a further bot."""
    player, hard = make_bot(bot), lookup.hard_policy()
    if type(player) is not neural.NeuralBot or player.boldness:
        raise ValueError(
            f"{bot!r} cannot be exported: a static site holds easy, normal and one network of our own kind, "
            "which is hard, hard-v1, a checkpoint, or a run that was trained without --model. Give one of "
            "those, with no personality, or play against any other bot with `callbreak serve --bot`"
        )
    weights = _weights(player.network)
    files = {
        path.relative_to(STATIC).as_posix(): path.read_bytes()
        for path in sorted(STATIC.rglob("*"))
        if path.suffix in _SERVED
    }
    files["weights.safetensors"] = weights
    files["rollout.safetensors"] = _in_halves(rollout.shipped_rollout()._asdict())
    name = "hard" if weights == _weights(hard) else Path(bot).resolve().name.removesuffix(".safetensors")
    files["engine/constants.js"] = _constants(name, served, player.network.layers.last_call_weight)

    # A browser installs a release when the worker's bytes change, so they hold a hash of every file.
    digest = hashlib.sha256(b"".join(name.encode() + data for name, data in files.items()))
    hashes = {name: _integrity(data) for name, data in files.items() if name != "sw.js"}
    release = {"id": digest.hexdigest()[:16], "files": hashes}
    files["sw.js"] = f"const RELEASE = {json.dumps(release)};\n".encode() + files["sw.js"]
    return files
