from . import datasets as datasets
from .causing.finding import causes as causes
from .causing.result import Causes as Causes
from .cycles.job import motifs as motifs
from .cycles.result import Motif as Motif
from .cycles.result import MotifsResult as MotifsResult
from .cycles.result import Surprise as Surprise
