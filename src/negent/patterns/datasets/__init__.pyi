from .logs import ServiceLog as ServiceLog
from .logs import service_log as service_log
from .text import phrased_text as phrased_text
from .text import unspaced_text as unspaced_text
