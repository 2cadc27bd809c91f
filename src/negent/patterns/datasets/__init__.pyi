from .logs import ServiceLog as ServiceLog
from .logs import service_log as service_log
