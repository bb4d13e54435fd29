"""Run OpenSpiel's ISMCTS on Call Break, then measure it against `normal`.

pip install open_spiel
python examples/openspiel_ismcts.py
"""

import argparse

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from callbreak_env.arena import evaluate
from callbreak_env.integrations.openspiel import ISMCTSBot, load_game


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=100, help="for each decision")
    parser.add_argument("--matches", type=int, default=100, help="of one round each")
    args = parser.parse_args()

    # One round in OpenSpiel's own terms, with its search in every seat.
    game, rng = load_game("rounds=1"), np.random.default_rng(0)
    search = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 2.0, args.simulations)
    state = game.new_initial_state()
    while not state.is_terminal():
        state.apply_action(
            rng.choice(state.legal_actions()) if state.is_chance_node() else search.step(state)
        )
    print(state, end="\n\n", flush=True)

    # The same search as a bot in our arena.
    print(evaluate(ISMCTSBot(args.simulations), "normal", matches=args.matches, rules="rounds=1"))


if __name__ == "__main__":
    main()
