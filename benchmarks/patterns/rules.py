"""Matching rules, against spaCy."""

import tempfile
from pathlib import Path

from benchmarks.harness import Section, case, timed
from benchmarks.patterns.text import command_seconds, foldoc
from negent import patterns


def rule_file(terms):
    return "".join(f'term{n} = "{term}" (WORD | NUMBER)\n' for n, term in enumerate(terms))


def spacy_matcher(terms):
    import spacy
    from spacy.matcher import Matcher

    language = spacy.blank("en")
    matcher = Matcher(language.vocab, validate=False)
    for number, term in enumerate(terms):
        steps = [{"LOWER": word} for word in term.split()]
        slot = {"IS_PUNCT": False, "IS_SPACE": False}
        matcher.add(f"term{number}", [[*steps, slot]])
    return lambda lines: [hit for line in language.tokenizer.pipe(lines) for hit in matcher(line)]


@case
def match(data):
    lines, terms = foldoc(data)
    patterns.match(patterns.Rules.parse('a = "a"'), ["a"])
    rows = []
    for chosen, sample in ((terms[::58][:100], lines), (terms, lines[::50])):
        source, peer = rule_file(chosen), spacy_matcher(chosen)
        compiling = timed(lambda source=source: patterns.Rules.parse(source))

        def ours(text, rules=compiling.value):
            return patterns.match(rules, text, overlapping=True, threads=1).matches

        own, other = timed(lambda: ours(lines), 3), timed(lambda p=peer, s=sample: p(s))
        rate, peer_rate = (
            sum(len(line) + 1 for line in text) / 1e6 / run.seconds
            for text, run in ((lines, own), (sample, other))
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "terms.rules").write_text(source)
            command = command_seconds(
                ["match", Path(folder, "terms.rules")], lines, "--overlapping"
            )
        found = f"{len(ours(sample)):,} / {len(other.value):,}"
        rows.append(
            [
                len(chosen),
                rate,
                peer_rate,
                rate / peer_rate,
                found,
                compiling.seconds,
                command.seconds,
            ]
        )
    return Section(
        "Rules",
        """FOLDOC (4.4 MB) from raw lines to Python objects, overlaps included, on one thread. Each
        rule is a term and then a slot for a word or number. We also compute each
        match's probability. spaCy is its tokeniser and `Matcher`; with 5,850 rules it gets every
        50th line. The matches are counted on spaCy's lines, and differ where the tokenisers do.
        Neither rate includes compiling the rules; the command does.""",
        [
            "rules",
            "MB/s",
            "spaCy MB/s",
            "ratio",
            "matches, ours / spaCy",
            "compiling s",
            "command s",
        ],
        rows,
    )
