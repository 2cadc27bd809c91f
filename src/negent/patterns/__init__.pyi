from . import datasets as datasets
from .logfiles.comparing import LogDiff as LogDiff
from .logfiles.comparing import diff as diff
from .logfiles.mining import logs as logs
from .logfiles.model import LogModel as LogModel
from .logfiles.result import LogTemplates as LogTemplates
from .logfiles.secrets import mask_secrets as mask_secrets
