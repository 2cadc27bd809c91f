from . import bridges as bridges
from . import dreams as dreams
from . import patterns as patterns
from . import report as report
from . import spikes as spikes
from . import teams as teams
from .core.errors import InputError as InputError
from .core.errors import MissingExtraError as MissingExtraError
from .core.errors import NegentError as NegentError

__version__: str
