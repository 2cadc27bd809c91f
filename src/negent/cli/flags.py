"""Flags that mean the same in every command."""

from typing import Annotated

from cyclopts import Parameter

Threads = Annotated[int | None, Parameter(help="How many threads to use; all cores by default.")]
Cluster = Annotated[str | None, Parameter(help="The address of a Dask scheduler to run on.")]
