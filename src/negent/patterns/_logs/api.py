"""Log parsing: read lines, mask values, split headers, join records, learn templates, count."""

from collections.abc import Callable, Sequence

from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.progress import Progress, note, silent
from negent.patterns._logs.cells import FieldReader
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.findings import describe_surprise, describe_template, example_fields
from negent.patterns._logs.result import LogTemplates
from negent.patterns._logs.settings import Settings
from negent.patterns._logs.surprise import template_costs
from negent.patterns.logfiles.clock import Moment
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.model import LogModel
from negent.patterns.logfiles.reader import Reader
from negent.patterns.logfiles.sources import ReadOptions, Source, Sources


def logs(
    *sources: Source,
    model: LogModel | PathLike | None = None,
    field: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    surprising: int = 0,
    values: Sequence[str] = (),
    multiline: bool = True,
    dates: str | None = None,
    year: int | None = None,
    encoding: str | None = None,
    exact_lines: bool = False,
    follow: bool = False,
    on_new: Callable[[int, str], None] | None = None,
    keep_lines: bool = True,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> LogTemplates:
    """Find the templates of logs, with no format given.

    Parameters
    ----------
    sources
        Each a file (plain or compressed), a folder, `-` for standard input, paths, or lines.
    model
        A model, or its file, to continue from. Its ids stay, and it is itself left unchanged.
    field
        The field of a JSON-lines log that holds the message. The usual names need no saying.
    since, until
        Keep the records from `since` and before `until`: text, a datetime or seconds since 1970.
    surprising
        How many lines to list that should be read first, as they are rare or tell of harm.
    values
        Regular expressions for further words that are always parameters.
    multiline
        Whether stack traces and other lines that continue a record join it.
    dates
        `ymd`, `mdy` or `dmy`, for dates like 01/02/03. By default the log's own dates decide.
    year
        The year in which a log starts, if its timestamps have none. By default the file's.
    encoding
        That of logs which are not UTF-8 and have no byte-order mark.
    exact_lines
        Leave secrets unmasked in the rows, so that they give back each line exactly.
    follow
        Wait for more lines at the end of the files, until Ctrl-C.
    on_new
        Called with the id and the text of each new template, or of one with a new exception,
        as soon as a stream pauses.
    keep_lines
        Whether rows or records will be asked for. A stream is then copied to a temporary file.
    threads, cluster
        The threads, or the address of the Dask cluster, that fold the lines.

    Returns
    -------
    LogTemplates
        The templates with their counts, the surprising lines, the model, and a row for each line.

    References
    ----------
    He, Zhu, Zheng and Lyu, "Drain: An Online Log Parsing Approach with Fixed Depth Tree", 2017,
    for masking values first. Ross, Gordon and Bagnell, "A reduction of imitation learning and
    structured prediction to no-regret online learning", 2011, for fitting the score of a merge.
    Good, "The population frequencies of species and the estimation of population
    parameters", 1953, for the chance of an unseen line.

    Examples
    --------
    >>> result = logs(["took 3 ms", "took 12 ms", "cache miss"])
    >>> [(template.text, template.count) for template in result.templates]
    [('took <*> ms', 2), ('cache miss', 1)]
    """
    if surprising < 0:
        raise InputError(f"surprising must be a number of lines, not {surprising}")
    options = ReadOptions(field, since, until, multiline, dates, year, encoding, threads, cluster)
    return parse_logs(
        Sources(sources, options, follow, keep_lines), starting_model(model, values), Settings(),
        surprising, on_new, progress, continued=model is not None, exact_lines=exact_lines,
    )  # fmt: skip


def parse_logs(
    sources: Sources,
    model: LogModel,
    settings: Settings,
    surprising: int = 0,
    on_new: Callable[[int, str], None] | None = None,
    progress: Progress = silent,
    *,
    continued: bool = False,
    exact_lines: bool = False,
) -> LogTemplates:
    """The stages of `logs`. `model` learns on the way."""
    known = set(model.templates)
    reader = Reader(sources, MaskedLines(model, settings))
    counter = RecordCounter(reader, settings, surprising=surprising, on_new=on_new)
    counter.take(progress, keep_scans=sources.keep_lines)
    counts, unseen = counter.counts(), counter.unseen()
    costs = template_costs(model, counts)
    model.observe(counts, counter.joined.counts())
    fields_of = example_fields(counter, fields := FieldReader(reader.table))
    templates = [
        describe_template(counter, id, id not in known, unseen.get(id, ()))._replace(
            fields=fields_of[id]
        )
        for id in sorted(counts, key=lambda id: (-counts[id], id))
    ]
    surprises = [describe_surprise(counter, each, costs) for each in counter.shortlist.best()]
    return LogTemplates(
        tuple(templates), tuple(surprises), tuple(sources.names), counter.lines, continued,
        model.copy(), reader, costs, counter.fillers, fields, exact_lines, counter.interrupted,
    )  # fmt: skip


def starting_model(model: LogModel | PathLike | None, values: Sequence[str]) -> LogModel:
    values = [values] if isinstance(values, str) else values
    if model is None:
        return LogModel(values)
    found = model.copy() if isinstance(model, LogModel) else LogModel.load(model)
    if not set(values) <= set(found.tokenise.values):
        raise InputError("a model keeps the value rules that it was learned with; start a new one")
    if found.joined is None:
        note("this model is from before exceptions were compared; save it again to compare them")
    return found
