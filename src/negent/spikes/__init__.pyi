from . import datasets as datasets
from .formats.reading import info as info
from .formats.reading import read as read
from .recording.recording import Recording as Recording
from .triggering.finding import Trigger as Trigger
from .triggering.finding import triggers as triggers
