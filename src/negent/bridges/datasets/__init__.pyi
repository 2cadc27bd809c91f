from .linked_logs import linked_events as linked_events
from .linked_logs import linked_log as linked_log
from .machines import machine_trace as machine_trace
