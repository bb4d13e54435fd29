"""Tables under the rules that only version 1 of the observation carries."""

ALL_AT_ONCE = "min_call=2,trump_to_win,no_spade_opening,overtricks=nothing,big_call_score=16,redeal=either"
VARIED = [
    "rounds=2",
    "tournament,must_trump,hidden_calls,direction=anticlockwise,rounds=2,score_scale=10",
    f"{ALL_AT_ONCE},rounds=2,tiebreak=extra_round",
]
