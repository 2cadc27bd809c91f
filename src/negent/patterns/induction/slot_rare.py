"""SLOT in several places at once, for patterns of which no two differ in one place only.

A line that names a user, a city and a product may have no near neighbour. Its constants still
occur in many more patterns than its fillers do, and that drop in frequency marks the slots.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from negent.patterns.induction.drafts import WORDS, Draft, Stretch
from negent.patterns.induction.slot_costs import (
    MESSAGE_KEYS,
    NAME,
    PATH,
    SYMBOL,
    VALUE,
    Tokens,
    is_closed,
    is_group,
    is_word,
    kind,
)

MIN_PATTERNS = 6
_FREE_TEXT_PATTERNS = 40
_DROP = 2.5

Members = list[tuple[Draft, Sequence[Stretch]]]


def several_place_groups(drafts: Sequence[Draft]) -> Iterator[tuple[float, Members]]:
    """Groups of drafts that could merge, each with the nats that this would save."""
    for groups in (_instance_groups, _setting_groups, _rare_word_groups):
        for form, members in groups(drafts):
            yield (len(members) - 1) * sum(map(is_word, form)), members


def _instance_groups(drafts: Sequence[Draft]) -> Iterator[tuple[Tokens, Members]]:
    """A draft whose slots take words, with the drafts that only put names in several of them."""
    generals: defaultdict[tuple[int, tuple[int, ...]], dict[Tokens, Draft]] = defaultdict(dict)
    by_length = defaultdict(list)
    for draft in drafts:
        by_length[len(draft.tokens)].append(draft)
        slots = tuple(at for at, mark in enumerate(draft.marks) if mark & WORDS)
        if len(slots) > 1:
            generals[len(draft.tokens), slots][draft.tokens] = draft
    for (length, slots), forms in generals.items():
        groups: defaultdict[Tokens, Members] = defaultdict(list)
        stretches = [(at, at + 1) for at in slots]
        for draft in by_length[length]:
            form = list(draft.tokens)
            for at in slots:
                if form[at] != VALUE and kind(form[at]) in (NAME, PATH, SYMBOL):
                    form[at] = VALUE
            if tuple(form) in forms:
                groups[tuple(form)].append((draft, stretches))
        yield from (group for group in groups.items() if len(group[1]) > 1)


def _setting_groups(drafts: Sequence[Draft]) -> Iterator[tuple[Tokens, Members]]:
    """Groups that are equal but for what follows `=`."""
    groups: defaultdict[Tokens, Members] = defaultdict(list)
    for draft in drafts:
        if draft.tokens.count("=") > 1:
            stretches = list(_settings(draft.tokens))
            tokens = list(draft.tokens)
            for start, end in reversed(stretches):
                tokens[start:end] = [VALUE]
            groups[tuple(tokens)].append((draft, stretches))
    for form, members in groups.items():
        fillers = zip(*([d.tokens[slice(*s)] for s in at] for d, at in members), strict=True)
        varying = [index for index, each in enumerate(fillers) if len(set(each)) > 1]
        if len(members) + len(varying) > 3 and sum(map(is_word, form)) > 1:
            yield form, [(draft, [at[index] for index in varying]) for draft, at in members]


def _settings(tokens: Tokens) -> Iterator[Stretch]:
    """What each key is set to: a word, a word with its brackets, or all that quotes hold."""
    end = 0
    for at, token in enumerate(tokens[:-1]):
        if token != "=" or at <= end or tokens[at - 1] in MESSAGE_KEYS:
            continue
        start = at + 1
        if tokens[start] in "\"'" and tokens[start] in tokens[start + 1 :]:
            yield start + 1, (end := tokens.index(tokens[start], start + 1))
        elif tokens[start] == VALUE or is_word(tokens[start]):
            end = start + 1
            if is_group(tokens[end : end + 3]):
                end += 3
            if tokens[start + 1 : start + 2] != ("=",):
                yield start, end


def _rare_word_groups(drafts: Sequence[Draft]) -> Iterator[tuple[Tokens, Members]]:
    """Groups that are equal once their rare words are slots."""
    spread = Counter(token for draft in drafts for token in set(draft.tokens))
    groups: defaultdict[Tokens, Members] = defaultdict(list)
    for draft in drafts:
        levels = sorted({spread[token] for token in draft.tokens if is_word(token)})
        for low, high in pairwise(levels):
            if high >= max(MIN_PATTERNS, _DROP * low):
                form, stretches = _without_rare(draft.tokens, spread, high)
                groups[form].append((draft, stretches))
    for form, members in groups.items():
        members = list(dict(members).items())
        if len(members) >= MIN_PATTERNS and _pays(form, members):
            yield form, members


def _without_rare(tokens: Tokens, spread: Counter[str], least: int) -> tuple[Tokens, list[Stretch]]:
    form: list[str] = []
    stretches: list[Stretch] = []
    for at, token in enumerate(tokens):
        if token != VALUE and (spread[token] >= least or not is_word(token)):
            form.append(token)
        elif stretches and stretches[-1][1] == at:
            stretches[-1] = (stretches[-1][0], at + 1)
        else:
            form.append(VALUE)
            stretches.append((at, at + 1))
    return tuple(form), stretches


def _pays(form: Tokens, members: Members) -> bool:
    """Whether the fillers are names or free text, and not the substance of different messages."""
    constants = sum(map(is_word, form))
    words = [
        token
        for draft, stretches in members
        for start, end in stretches
        for token in draft.tokens[start:end]
        if token != VALUE
    ]
    # Open slots keep making new combinations. Combinations that all recur are messages, unless
    # they are a small part of a long one.
    recurs = is_closed([draft.count for draft, _ in members])
    if len(members) >= _FREE_TEXT_PATTERNS and not recurs:
        return constants >= 2 or 2 * sum(draft.count <= 1 for draft, _ in members) > len(members)
    names = sum(kind(word) in (NAME, PATH) for word in words)
    least = max(3, len(words) / len(members) * (2.5 if recurs else 1))
    return constants >= least and names >= 0.8 * len(words)
