"""What a seat is shown. Each form is written from one table of named fields, whose slices are here."""

from callbreak_env.observations import habits, option_fields, packed, style_fields, vector
from callbreak_env.observations.fields import slices_of

OBSERVATION_FIELDS = slices_of(vector.LAYOUTS[-1])
POSITION_FIELDS = slices_of(option_fields.POSITION_LAYOUT)
OPTION_FIELDS = slices_of(option_fields.OPTION_LAYOUT)
PACKED_FIELDS, PACKED_SIZE = slices_of(packed.PACKED_LAYOUT), packed.PACKED_SIZE
STATE_FIELDS = slices_of(vector.STATE_LAYOUT)
POSITION_SIZE, OPTION_SIZE = option_fields.POSITION_SIZE, option_fields.OPTION_SIZE
HABIT_FIELDS, HABIT_SIZE = slices_of(habits.HABIT_LAYOUT), habits.HABIT_SIZE
STYLE_FIELDS, STYLE_SIZE = slices_of(style_fields.STYLE_LAYOUT), style_fields.STYLE_SIZE
