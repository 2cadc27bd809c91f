"""`negent teams convert`."""

from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    files: list[Path],
    /,
    *,
    to: Path,
    evidence: str | None = None,
    colors: int | None = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Write a problem as UAI or WCSP, for other solvers.

    Parameters
    ----------
    files
        The problem, in any format that `solve` reads.
    to
        The file to write: .uai, .LG or .wcsp.
    evidence
        A file of observed values, or pairs such as smoke=yes,xray=no.
    colors
        The number of colours, for a .col graph.
    """
    from negent.teams.formats.conversion import convert

    with output.working(inputs=[*files, evidence], outputs=[to]):
        result = convert(files, to, evidence=evidence, colors=colors)
    output.emit(result)
