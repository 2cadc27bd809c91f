"""The kernel that walks a block's lines in order, and says which of them begin a record."""

import numpy as np

from negent.core.arrays import Array, Bytes, Floats, Ints32
from negent.core.jit import inlined, kernel

(
    BLANK, HEADED, OWN, CRASH, LOOSE, INDENTED, CLOSING, NAME, CALL, TITLE, FRAME, PYTHON_FRAME,
    CAUSE, FRAGMENT,
) = range(14)  # fmt: skip
"""Kinds of line. `records.py` has their patterns."""
FAILS, OPENS, EXCEPTION, FOLDED_NAME, CUT, TABULAR = 1, 2, 4, 8, 16, 32
"""Traits: a line tells of a failure, ends as if more followed, names an exception, starts with
a masked word that may be an exception's name, goes on past what was scanned, or has columns."""
SKIPPED, EMPTY, RECORD, CONTINUATION = range(4)
"""Roles of a line. SKIPPED lies outside the window of time."""
JOINED = 64
"""Added to the traits of a joined line that is to be compared."""
STATE = 9
NEVER_CLOSED = 1 << 14
"""As the open brackets of a header, it takes all lines up to the next one."""
_WARN = 5


@inlined
def _starts_with_exception(text: Bytes, at: int) -> bool:
    """Whether the first word ends as Error and Exception do."""
    last = 0
    while text[at] > 32 and text[at] != 58:
        last, at = (last << 8 | text[at]) & 0xFFFFFFFFFF, at + 1
    return bool(last == 0x4572726F72 or last == 0x7074696F6E)


@kernel(_nrt=False)
def assign_roles(
    text: Bytes,
    starts: Ints32,
    forms: Array,
    form_of: Ints32,
    given: Bytes,
    levels: Bytes,
    times: Floats,
    window: tuple[float, float],
    state: Floats,
    roles: Bytes,
    notes: Bytes,
    moments: Floats,
) -> None:
    """Join each line to the record above it only on evidence that it continues that record.

    `forms[form_of[line]]` holds a line's kind, traits and net opening brackets; a kind that is
    `given` overrides it. `notes` get the traits of the lines that are to be compared, and
    `moments` the time of the last record. `state` passes from one block of a file to the next.
    """
    record, last, role, depth = int(state[0]), int(state[1]), int(state[2]), int(state[3])
    heading, expects, traced, opened = int(state[4]), state[5] > 0, state[6] > 0, state[7] > 0
    moment = state[8]
    for line in range(len(form_of)):
        form = form_of[line]
        kind, traits = forms[form, 0] + 0, forms[form, 1] + 0
        if given[line] and kind != HEADED:
            kind = given[line] + 0
        if traits & FOLDED_NAME and kind == NAME and _starts_with_exception(text, starts[line]):
            kind, traits = TITLE, traits | EXCEPTION
        if (kind == NAME) | (kind == TITLE):
            traits |= EXCEPTION * (last == PYTHON_FRAME)
        goes_on = record == HEADED and (opened or depth > 0 or heading & traits > 0)
        if kind <= CRASH or record == BLANK:
            joins = False
        elif kind >= FRAME:
            joins = True
        elif kind == INDENTED:
            joins = record == HEADED or role == CONTINUATION or traced or opened
            kind = PYTHON_FRAME if last == PYTHON_FRAME else kind  # the source of that frame
        elif kind == TITLE:
            joins = last >= PYTHON_FRAME or (record == HEADED and expects and not traced)
            joins |= depth > NEVER_CLOSED // 2
        elif kind == NAME:
            joins = last == PYTHON_FRAME or goes_on
        elif kind == CALL and last == FRAME:
            joins, kind = True, FRAME
        else:
            joins = goes_on or (kind == CLOSING and role == CONTINUATION)
        note = traits * (traits & (EXCEPTION | CUT) > 0)
        if kind == BLANK:
            role, opened = EMPTY, False
        elif joins:
            role, last = CONTINUATION, last if kind == FRAGMENT else kind
            depth += forms[form, 2]
            traced |= kind >= TITLE and kind != FRAGMENT
            if kind < TITLE and (traits & FAILS or not traced):
                note = traits | JOINED
        else:
            role, record, last, depth = RECORD, kind, kind, forms[form, 2] + 0
            opened, traced = traits & OPENS > 0, (kind == TITLE) | (kind == CRASH)
            heading = traits & TABULAR
            expects = opened or levels[line] >= _WARN or traits & FAILS > 0
            moment = moment if np.isnan(times[line]) else times[line]
        inside = window[0] <= moment < window[1] or (window[0] == -np.inf and np.isnan(moment))
        roles[line], notes[line], moments[line] = role * inside, note * inside, moment
    state[0], state[1], state[2], state[3] = record, last, role, depth
    state[4], state[5], state[6], state[7], state[8] = heading, expects, traced, opened, moment
