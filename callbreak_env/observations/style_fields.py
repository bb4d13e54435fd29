"""The traits of a style of `varied`, as labels for a model of opponents. No observation has them."""

from callbreak_env.observations.fields import Field

STYLE_LAYOUT = (
    Field("naivety", 1, "How far it values a hand by its own count of honours and spades, from 0 to 1"),
    Field("taste", 1, "What that count prizes, from long spades at 0 to kings and queens at 1"),
    Field("lean", 1, "Tricks that it adds to every hand, with its personality's", -1.1, 1),
    Field("doubt", 1, "Tricks by which its judgement may err either way"),
    Field("chases", 1, "1 if it calls higher when it trails in the last round"),
    Field("counts", 1, "1 if it remembers the cards of earlier tricks"),
    Field("lead", 4, "One-hot: carefully, its best card, from a long suit, or from a short one"),
    Field("draws", 1, "It leads spades whenever it holds so many", 3, 7),
    Field("follow", 4, "One-hot: carefully, its highest winner, its lowest, or second hand low"),
    Field("discard", 3, "One-hot: carefully, its lowest card, or from a long suit"),
    Field("hoards", 1, "1 if it keeps its spades for the end, and discards where it could trump"),
    Field("wary", 1, "1 if it keeps a spade that a later seat may beat"),
    Field("content", 1, "1 if it stops taking tricks once its call is made"),
    Field("sinks", 1, "1 if it saves its winners for the tricks that another's call needs"),
    Field("slips", 1, "The share of its cards that it plays at random"),
)
STYLE_SIZE = sum(field.size for field in STYLE_LAYOUT)
