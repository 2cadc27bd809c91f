from . import datasets as datasets
from .causing.finding import causes as causes
from .causing.result import Causes as Causes
