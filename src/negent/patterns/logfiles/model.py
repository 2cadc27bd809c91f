"""What was learned from logs: templates with lasting ids, headers, and how often each was seen."""

from __future__ import annotations

import copy
import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import or_
from typing import Any

import numpy as np

from negent.core.errors import InputError, NegentError
from negent.core.io.files import PathLike
from negent.core.progress import note
from negent.core.store import load_model, save_model
from negent.patterns.induction.slot import induce_slots
from negent.patterns.induction.slot_candidates import EMPTY, MANY, WORDS, Candidate, with_slots
from negent.patterns.induction.slot_tokens import VALUE, Tokens, is_unspaced
from negent.patterns.induction.templates import LOGS, TemplateNetwork
from negent.patterns.logfiles._folding import MASKED_BYTES
from negent.patterns.logfiles.decoding import fold_chunk
from negent.patterns.logfiles.envelopes import find_envelope
from negent.patterns.logfiles.header_columns import with_ending
from negent.patterns.logfiles.header_fields import Field, header_fields, level_in, level_past
from negent.patterns.logfiles.headers import HeaderLearner
from negent.patterns.logfiles.json_lines import one_line
from negent.patterns.logfiles.layout import template_text
from negent.patterns.logfiles.neurons import HeaderNeurons, TemplateNeurons, Winner, symbols
from negent.patterns.logfiles.secrets import WORD, secret_words
from negent.patterns.logfiles.settings import HeaderSettings
from negent.patterns.logfiles.tokens import PLACEHOLDER, Tokeniser
from negent.patterns.network.builder import Network
from negent.patterns.network.statistics import SampleSpaces

KIND = "patterns.logs"
MAX_TEMPLATES = 20_000
"""Past this many, messages that fit no template share the template `<*>`."""
_LEARNED_AT_ONCE = 2000
_NO_HEADER = Field("", 0)
_SETTINGS = HeaderSettings()
_ANYTHING = WORDS | MANY | EMPTY


@dataclass(eq=False)
class Learned:
    """A template. `forms` are those of the regions around its constants, once a line was seen."""

    candidate: Candidate
    forms: list[str] | None = None

    @property
    def constants(self) -> list[str]:
        return [token for token in self.candidate.tokens if token != VALUE]

    @property
    def fingerprint(self) -> str:
        """A hash of the constants and slots, and so the same in every model that has them."""
        tokens = " ".join(self.candidate.tokens).encode(errors="backslashreplace")
        return hashlib.blake2b(tokens, digest_size=6).hexdigest()

    @property
    def text(self) -> str:
        if self.forms is None:
            return " ".join(self.candidate.tokens).replace(VALUE, PLACEHOLDER)
        return template_text(self.constants, self.forms)


class LogModel:
    """Templates and header patterns. It holds no parameter and no line of any log.

    Parameters
    ----------
    values
        Regular expressions for further words that are always parameters.
    half_life
        The records after which earlier counts weigh half as much in surprise. None: no drift.
    growth
        The template network. Without its `slot` no templates merge, without `header` none is found.

    Attributes
    ----------
    successors
        For each id that was merged away, the id of the template that now holds its lines.
    joined
        How often each kind of line joined a template's records, by id and checksum of the kind.
        None in a model from before these were counted.
    """

    def __init__(
        self,
        values: Sequence[str] = (),
        half_life: float | None = None,
        growth: TemplateNetwork = LOGS,
    ) -> None:
        if half_life is not None and not half_life > 0:
            raise InputError(f"the half-life must be a positive number of records, not {half_life}")
        if not (growth.grows("line") and growth.grows("value")):
            raise InputError("a template network for logs needs its `line` and `value`")
        self.tokenise = Tokeniser(values)
        self.growth = growth
        self.templates: dict[int, Learned] = {}
        self.successors: dict[int, int] = {}
        self.headers = HeaderLearner()
        self.statistics = SampleSpaces(half_life)
        self.next_id = 1
        self.joined: dict[tuple[int, int], int] | None = {}
        self._shown: TemplateNeurons | None = None
        self._neurons: TemplateNeurons | None = None
        self._header_neurons: HeaderNeurons | None = None

    def __repr__(self) -> str:
        return f"<LogModel: {len(self.templates)} templates>"

    def __getstate__(self) -> dict[str, Any]:
        self._take_edits()
        return vars(self) | dict.fromkeys(("_neurons", "_header_neurons", "_shown"))

    @property
    def network(self) -> Network:
        """The templates as pattern neurons, named by their text.

        Removing a template's neuron removes the template. A model cannot hold any other change,
        so it raises an error when it is next used.
        """
        self._take_edits()
        if self._shown is None:
            self._shown = self._named_neurons()
        return self._shown.network

    def _named_neurons(self) -> TemplateNeurons:
        return TemplateNeurons((id, t.text, t.candidate) for id, t in self.templates.items())

    def _take_edits(self) -> None:
        if self._shown is None:
            return
        edited = self._shown.network
        built = TemplateNeurons(self._shown.given)
        gone = {n: id for n, id in built.templates.items() if edited.neurons[n] is None}
        built.network.remove(*gone)
        if (built.network.neurons, built.network.contexts) != (edited.neurons, edited.contexts):
            raise NegentError(
                "a log model's network was changed in a way that the model cannot keep; only "
                "removing a template's neuron is. For other changes, edit its learned_rules"
            )
        if not self.templates.keys().isdisjoint(gone.values()):
            kept = self.templates.keys() - gone.values()
            self.templates, self._neurons = {id: self.templates[id] for id in sorted(kept)}, None

    def symbols(self, line: str) -> list[str]:
        """The message of a raw line, as `network` reads it. Secrets are values."""
        raw = one_line(line) + b"\n"
        folded = fold_chunk(raw, find_envelope(raw, None), 0)
        (header,) = self.split_headers(masked_lines := folded.scan.masked_lines)
        tokens = self.tokenise(message_of(masked_lines[0], header)[1]).tokens
        secret = _secret_places(tokens, folded.text or raw)
        return symbols(tuple(VALUE if at in secret else token for at, token in enumerate(tokens)))

    def split_headers(
        self,
        masked_lines: Sequence[bytes],
        learn_from: Sequence[bool] = (),
        settings: HeaderSettings = _SETTINGS,
    ) -> list[Field]:
        """The last field of each line's header, after learning from the marked lines."""
        fields = header_fields(masked_lines)
        lessons = [
            (s, f) for s, f, marked in zip(masked_lines, fields, learn_from, strict=False) if marked
        ]
        grew = self.growth.grows("header") and self.headers.learn(lessons, settings)
        if grew or self._header_neurons is None:
            self._header_neurons = HeaderNeurons(self.headers.patterns())
        paths = [tuple([field.kind for field in each]) for each in fields]
        lengths = self._header_neurons.lengths(paths)
        headers, endings = [], self.headers.endings()
        for masked, each, path in zip(masked_lines, fields, paths, strict=True):
            header = each[lengths[path] - 1] if lengths[path] else _NO_HEADER
            if ending := endings.get(path[: lengths[path]]):
                header = with_ending(masked, header, ending)
            if not header.level and (level := level_in(masked[: header.end]) or level_past(masked)):
                header = header._replace(level=level)
            headers.append(header)
        return headers

    def match(self, messages: Sequence[Tokens]) -> list[Winner | None]:
        if self._neurons is None:
            self._neurons = TemplateNeurons(
                (id, "", t.candidate) for id, t in self.templates.items()
            )
        return self._neurons.match(messages)

    def learn(self, counts: Mapping[Tokens, int], examples: Mapping[Tokens, bytes]) -> None:
        """Grow templates until every message has one. `examples` has a raw line of each."""
        # Ties go by a hash, so that each batch is a fair sample whatever the order of the lines.
        waiting = sorted(counts, key=lambda m: (-counts[m], zlib.crc32(" ".join(m).encode()), m))
        waiting = [m for m, found in zip(waiting, self.match(waiting), strict=True) if not found]
        if not waiting:
            return
        candidates = [
            replace(t.candidate, ids=(id,), fresh=False) for id, t in self.templates.items()
        ]
        size = _LEARNED_AT_ONCE
        while waiting and len(candidates) < MAX_TEMPLATES:
            candidates += _first_candidates((m, counts[m], examples[m]) for m in waiting[:size])
            if self.growth.grows("slot"):
                candidates = induce_slots(candidates)
            if waiting := waiting[size:]:
                found = TemplateNeurons((1, "", candidate) for candidate in candidates).match(
                    waiting
                )
                waiting = [m for m, match in zip(waiting, found, strict=True) if not match]
            size = min(max(size, len(candidates)), MAX_TEMPLATES - len(candidates))
            size = max(size, _LEARNED_AT_ONCE // 4)
        if waiting:
            note(f"more than {MAX_TEMPLATES:,} templates; other messages share {PLACEHOLDER}")
            candidates.append(Candidate((VALUE,), len(waiting), [_ANYTHING, 0]))
        self._adopt(candidates)

    def _adopt(self, candidates: list[Candidate]) -> None:
        """Give ids. A merged template keeps its oldest, and new ones go by falling count."""
        templates, successors, next_id = {}, dict(self.successors), self.next_id
        for candidate in sorted(
            candidates, key=lambda candidate: (-candidate.count, candidate.tokens)
        ):
            id, *merged = candidate.ids or (next_id,)
            next_id += not candidate.ids
            successors |= dict.fromkeys(merged, id)
            old, learned = self.templates.get(id), Learned(candidate)
            if old and old.candidate.tokens == candidate.tokens:
                learned.forms = old.forms
            templates[id] = learned
        successors = {old: successors.get(new, new) for old, new in successors.items()}
        self.templates, self.successors = dict(sorted(templates.items())), successors
        self.next_id, self._neurons = next_id, None

    def current_id(self, id: int) -> int:
        """The id of the template that now holds the lines of template `id`."""
        return self.successors.get(id, id)

    def earlier_counts(self) -> dict[int, float]:
        """How often each template was seen in the runs so far, faded by the half-life."""
        counts: dict[int, float] = {}
        for id, count in enumerate(self.statistics.frequency.tolist()):
            if (id := self.current_id(id)) in self.templates and count:
                counts[id] = counts.get(id, 0.0) + count
        return counts

    def earlier_joined(self) -> Counter[tuple[int, int]]:
        """`joined` under the templates' current ids."""
        joined: Counter[tuple[int, int]] = Counter()
        for (id, kind), count in (self.joined or {}).items():
            joined[self.current_id(id), kind] += count
        return joined

    def takes_anything(self, id: int) -> bool:
        """Whether this is the template of all messages past the limit, known or not."""
        candidate = self.templates[id].candidate
        return candidate.tokens == (VALUE,) and candidate.marks[0] & _ANYTHING == _ANYTHING

    def observe(self, counts: Mapping[int, int], joined: Mapping[tuple[int, int], int]) -> None:
        """Add a run's records, and the lines that joined them, to the statistics."""
        self.joined = self.earlier_joined() + Counter(joined)
        times = list(counts.values())
        self.statistics.observe(self.next_id, list(counts), 1, float(sum(times)), times)
        for id, count in self.earlier_counts().items():
            self.templates[id].candidate = replace(self.templates[id].candidate, count=count)

    def copy(self) -> LogModel:
        twin = copy.copy(self)
        twin.templates = {id: copy.copy(learned) for id, learned in self.templates.items()}
        twin.headers, twin.statistics = copy.deepcopy((self.headers, self.statistics))
        return twin

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file."""
        self._take_edits()
        meta: dict[str, Any] = {
            "values": self.tokenise.values,
            "half_life": self.statistics.half_life,
            "records": self.statistics.position,
            "next_id": self.next_id,
            "successors": sorted(self.successors.items()),
            "headers": sorted(self.headers.verdicts.items()),
            "header_traffic": sorted(self.headers.traffic.items()),
            "templates": [
                {
                    "id": id,
                    "forms": learned.forms,
                    "tokens": learned.candidate.tokens,
                    "count": learned.candidate.count,
                    "marks": learned.candidate.marks,
                    "variety": learned.candidate.variety,
                }
                for id, learned in self.templates.items()
            ],
        }
        if self.joined is not None:
            meta["joined"] = sorted((*key, count) for key, count in self.joined.items())
        save_model(path, KIND, {"statistics": self.statistics.table}, meta)

    @classmethod
    def load(cls, path: PathLike) -> LogModel:
        """Read a model that `save` wrote."""
        with load_model(path, KIND) as (arrays, meta):
            model = cls([str(rule) for rule in meta["values"]], meta["half_life"])
            model.statistics.table = arrays["statistics"].astype(float).reshape(-1, 4)
            model.statistics.position = float(meta["records"])
            model.templates = {int(each["id"]): _learned(each) for each in meta["templates"]}
            model.successors = {int(old): int(new) for old, new in meta["successors"]}
            model.next_id = int(meta["next_id"])
            joined = {(int(id), int(kind)): int(n) for id, kind, n in meta.get("joined", ())}
            model.joined = joined if "joined" in meta else None
            model.headers = HeaderLearner(
                {tuple(map(str, path)): bool(verdict) for path, verdict in meta["headers"]},
                {tuple(path): (int(a), int(b)) for path, (a, b) in meta["header_traffic"]},
            )
            table = model.statistics.table
            if not (
                all(0 < id < model.next_id for id in model.templates)
                and model.next_id == max(len(table), 1)
                and (np.isfinite(table) & (table >= 0)).all()
            ):
                raise ValueError("its ids and counts do not agree")
        return model


def _first_candidates(messages: Iterable[tuple[Tokens, int, bytes]]) -> Iterable[Candidate]:
    """A candidate for each message, with a slot for each secret that only its raw line gives away.

    In a masked line the secret's name may be folded, as `s3_secret` is, or belong to the header.
    """
    candidates: dict[Tokens, Candidate] = {}
    for tokens, count, line in messages:
        candidate = Candidate(tokens, count)
        if hidden := _secret_places(tokens, line):
            candidate = with_slots(candidate, hidden)
        if twin := candidates.get(candidate.tokens):
            candidate.count += twin.count
            candidate.marks = list(map(or_, candidate.marks, twin.marks))
        candidates[candidate.tokens] = candidate
    return candidates.values()


def _secret_places(tokens: Tokens, line: bytes) -> list[int]:
    secret = secret_words(line.decode(errors="replace"))
    return [at for at, token in enumerate(tokens) if secret and secret & {*WORD.findall(token)}]


def _learned(saved: dict[str, Any]) -> Learned:
    marks, variety = ([int(each) for each in saved[name]] for name in ("marks", "variety"))
    candidate = Candidate(tuple(map(str, saved["tokens"])), float(saved["count"]), marks, variety)
    learned = Learned(candidate, saved["forms"] and [str(form) for form in saved["forms"]])
    if not len(marks) == len(variety) == len(candidate.tokens) + 1 <= MASKED_BYTES:
        raise ValueError(f"template {saved['id']} is misshapen")
    learned.text.encode()  # fails unless the forms fit the constants
    return _by_character(learned)


def _by_character(learned: Learned) -> Learned:
    """Until 0.2.0, a run of Chinese or Japanese characters was one token."""
    candidate, constants = learned.candidate, len(learned.constants)
    tokens = list(candidate.tokens)
    for at, token in reversed([*enumerate(tokens)]):
        if is_unspaced(token):
            tokens[at : at + 1], more = token, len(token) - 1
            candidate.marks[at + 1 : at + 1] = candidate.variety[at + 1 : at + 1] = [0] * more
            if learned.forms:
                learned.forms[constants:constants] = [""] * more
        constants -= token != VALUE
    candidate.tokens = tuple(tokens)
    return learned


def message_of(masked: bytes, header: Field) -> tuple[int, str]:
    """Where a masked line's message starts, and its text. Space after a header belongs to it."""
    message = masked[header.end :].lstrip() if header.end else masked
    return len(masked) - len(message), message.decode(errors="surrogateescape")
