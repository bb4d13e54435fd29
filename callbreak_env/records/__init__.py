"""Saved matches, one a line of JSON. docs/records.md is the manual."""

from callbreak_env.records.arrays import OptionTransitions, Transitions, to_arrays, to_minari
from callbreak_env.records.record import Record
from callbreak_env.records.storage import Recorder, read_records, write_records

__all__ = [
    "OptionTransitions",
    "Record",
    "Recorder",
    "Transitions",
    "read_records",
    "to_arrays",
    "to_minari",
    "write_records",
]
