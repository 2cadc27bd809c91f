"""Generated logs in the manner of common systems, with their true templates.

A message's number is its weight. `{name}` draws a value; `{a|b}` draws one of the words.
"""

import random
import re
from datetime import datetime, timedelta

TUNED_ON = {
    "web access": (
        "{ip} - {-|-|-|alice|bob} [%d/%b/%Y:%H:%M:%S +0000] ",
        """
        90 "GET {path} HTTP/1.1" {200|200|304|404} {n} "{-|https://example.org/a}" "{agent}"
        15 "POST {path} HTTP/1.1" {200|201|500} {n} "{-|https://example.org/a}" "{agent}"
        2 "HEAD {path} HTTP/1.1" 200 0 "-" "{agent}"
        """,
    ),
    "web errors": (
        "[%a %b %d %H:%M:%S.%f %Y] [{core|proxy|ssl}:{error|warn|notice}] [pid {n}:tid {n}] ",
        """
        30 [client {ip}:{n}] File does not exist: {path}
        12 [client {ip}:{n}] Directory index forbidden by rule: {path}
        9 [client {ip}:{n}] user {user} not found: {path}
        9 [client {ip}:{n}] user {user}: authentication failure for "{path}": Password Mismatch
        8 Found child {n} in scoreboard slot {n}
        5 (111)Connection refused: attempt to connect to {ip}:{n} ({host}) failed
        2 caught SIGTERM, shutting down
        2 Graceful restart requested, doing restart
        3 child pid {n} exit signal {Segmentation fault|Bus error|Aborted} ({n})
        """,
    ),
    "Spark": (
        "%y/%m/%d %H:%M:%S {INFO|INFO|WARN} {executor.Executor|storage.MemoryStore|rdd.Hadoop}: ",
        """
        30 Running task {x} in stage {x} (TID {n})
        30 Finished task {x} in stage {x} (TID {n}). {n} bytes result sent to driver
        30 Got assigned task {n}
        12 Block broadcast_{n} stored as values in memory (estimated size {size}, free {size})
        12 Block broadcast_{n}_piece0 stored as bytes in memory (estimated size {size}, free {size})
        10 Started reading broadcast variable {n}
        10 Reading broadcast variable {n} took {n} ms
        20 Found block rdd_{n}_{n} locally
        5 Partition rdd_{n}_{n} not found, computing it
        6 Input split: hdfs://{ip}:9000{path}:{n}+{n}
        2 Changing view acls to: {user},{user}
        2 Changing modify acls to: {user},{user}
        2 Successfully started service '{word}' on port {n}.
        1 Registered signal handlers for [TERM, HUP, INT]
        """,
    ),
    "ZooKeeper": (
        "%Y-%m-%d %H:%M:%S,123 - {INFO |WARN } [{main|Peer[myid=1]/0:0:2181}:Worker@{n}] - ",
        """
        25 Received connection request /{ip}:{n}
        25 Interrupted while waiting for message on queue
        25 Send worker leaving thread
        25 Interrupting SendWorker
        22 Connection broken for id {n}, my id = {n}, error =
        6 Accepted socket connection from /{ip}:{n}
        5 Closed socket connection for client /{ip}:{n} which had sessionid 0x{hex}
        1 Closed socket connection for client /{ip}:{n} (no session established for client)
        5 Established session 0x{hex} with negotiated timeout {n} for client /{ip}:{n}
        4 Expiring session 0x{hex}, timeout of {n}ms exceeded
        3 Notification: {n} (n.leader), 0x{hex} (n.zxid), {LOOKING|LEADING|FOLLOWING} (n.state)
        3 Cannot open channel to {n} at election address /{ip}:{n}
        """,
    ),
    "Windows": (
        "%Y-%m-%d %H:%M:%S, Info                  CBS    ",
        """
        30 Session: {n}_{n} initialized by client {WindowsUpdateAgent|SPP}.
        25 Read out cached package applicability for package: Package_for_KB{n}, CurrentState:{n}
        10 Warning: Unrecognized packageExtended attribute.
        10 Expecting attribute name [HRESULT = 0x{hex} - CBS_E_MANIFEST_INVALID_ITEM]
        10 Failed to get next element [HRESULT = 0x{hex} - CBS_E_MANIFEST_INVALID_ITEM]
        6 Loaded Servicing Stack v{x} with Core: {winpath}
        6 Unloading offline registry hive: {winpath}
        3 Starting TrustedInstaller initialization.
        3 Ending TrustedInstaller initialization.
        3 Starting the TrustedInstaller main loop.
        3 Ending the TrustedInstaller main loop.
        8 An account was logged on. Account Name: {user} Domain: {CORP|LAB} Logon Type: {n}
        """,
    ),
    "Kubernetes": (
        "{I|I|W|E}%m%d %H:%M:%S.%f    {n} {kubelet|reconciler|prober}.go:{n}] ",
        """
        20 "SyncLoop ADD" source="api" pods=["{space}/{pod}"]
        20 "SyncLoop DELETE" source="api" pods=["{space}/{pod}"]
        20 "Probe failed" probeType="{Readiness|Liveness}" pod="{space}/{pod}" output="{reason}"
        15 "Killing container with a grace period" pod="{space}/{pod}" containerName="{word}"
        15 "Volume attached" volume="{word}" node="{host}"
        15 "Volume detached" volume="{word}" node="{host}"
        10 Successfully assigned {space}/{pod} to {host}
        6 Failed to pull image "registry.example.org/{word}:{x}": {reason}
        5 Waiting for caches to sync for {word}
        5 Caches are synced for {word}
        """,
    ),
    "logfmt": (
        'time="%Y-%m-%dT%H:%M:%SZ" level={info|info|warning|error} ',
        """
        30 msg="request done" method={GET|POST|PUT} path={path} status={n} user={user} took={x}ms
        10 msg="request failed" method={GET|POST|PUT} path={path} err="{reason}"
        10 msg="cache refreshed" table={word} rows={n}
        10 msg="cache dropped" table={word} rows={n}
        5 msg="starting worker" queue={word}
        5 msg="stopping worker" queue={word}
        5 msg="Loading plugin {word}"
        """,
    ),
    "PostgreSQL": (
        "%Y-%m-%d %H:%M:%S.123 UTC [{n}] {user}@shop {LOG|LOG|ERROR|FATAL}:  ",
        """
        20 connection received: host={ip} port={n}
        20 connection authorized: user={user} database={word}
        18 disconnection: session time: 0:00:{x} user={user} database={word} host={ip} port={n}
        6 checkpoint starting: {time|xlog}
        6 checkpoint complete: wrote {n} buffers ({x}%); {n} added, {n} removed, {n} recycled
        5 password authentication failed for user "{user}"
        5 duplicate key value violates unique constraint "{word}_pkey"
        5 relation "{word}" does not exist at character {n}
        5 column "{word}" does not exist at character {n}
        4 automatic vacuum of table "shop.public.{word}": index scans: {n}
        2 deadlock detected
        """,
    ),
    "syslog": (
        "%b %d %H:%M:%S {atlas|boreas|castor} {systemd[1]|CRON[77]|kernel|postfix/smtpd[3]}: ",
        """
        15 Started Session {n} of user {user}.
        10 ({user}) CMD ({path})
        10 pam_unix(cron:session): session opened for user {user} by (uid={n})
        10 pam_unix(cron:session): session closed for user {user}
        8 connect from {host}[{ip}]
        8 disconnect from {host}[{ip}]
        8 {hex}: to=<{user}@example.org>, relay={host}[{ip}]:25, delay={x}, status=sent
        6 DHCPACK on {ip} to {mac} ({host}) via eth0
        6 DHCPREQUEST for {ip} from {mac} ({host}) via eth0
        6 {word}.service: Succeeded.
        4 {word}.service: Main process exited, code=exited, status={n}/FAILURE
        4 Out of memory: Killed process {n} ({word})
        6 {user} : TTY=pts/{n} ; PWD={path} ; USER=root ; COMMAND={path}
        """,
    ),
    "Python": (
        "%Y-%m-%d %H:%M:%S,123 - {app.views|app.tasks|root} - {INFO|DEBUG|WARNING} - ",
        """
        20 User {user} added {word} to the cart
        10 User {user} removed {word} from the cart
        15 Search for {phrase} returned {n} results
        15 Task app.tasks.{word}[{hex}] succeeded in {x}s
        15 Task app.tasks.{word}[{hex}] received
        8 Sending mail to {user}@example.org with subject '{phrase}'
        8 Uploaded {word}.{pdf|png|csv} ({size}) for {user}
        5 Retrying in {n} {ms|s|seconds}
        5 Lock acquired by {host}
        5 Lock released by {host}
        4 Feature {word} enabled
        4 Feature {word} disabled
        """,
    ),
    "HAProxy": (
        "%b %d %H:%M:%S {atlas|boreas} haproxy[{n}]: ",
        """
        60 {ip}:{n} [14/Mar/2024:10:00:{x}] http-in {word}/srv{n} {n}/{n}/{n} 200 {n} "GET {path}"
        8 Server {word}/srv{n} is DOWN, reason: Layer4 timeout, check duration: {n}ms.
        8 Server {word}/srv{n} is UP, reason: Layer7 check passed, code: 200, check duration: {n}ms.
        5 backend {word} has no server available!
        5 Proxy {word} started.
        5 Proxy {word} stopped (cumulated conns: FE: {n}, BE: {n}).
        6 {ip}:{n} [14/Mar/2024:10:00:{x}] https-in/1: SSL handshake failure
        """,
    ),
    "MySQL": (
        "%Y-%m-%dT%H:%M:%S.%fZ {n} [{Note|Warning|ERROR}] [MY-0{n}] [{Server|InnoDB}] ",
        """
        20 Access denied for user '{user}'@'{host}' (using password: {YES|NO})
        20 Aborted connection {n} to db: '{word}' user: '{user}' host: '{host}' (Got timeout)
        10 IP address '{ip}' could not be resolved: Name or service not known
        8 Table './shop/{word}' is marked as crashed and should be repaired
        8 page_cleaner: {n}ms intended loop took {n}ms. The settings might not be optimal.
        3 Buffer pool(s) load completed at 240314 10:00:{n}
        3 Buffer pool(s) dump completed at 240314 10:00:{n}
        2 Shutdown complete
        """,
    ),
    "Redis": (
        "{n}:{M|C|S} %d %b %Y %H:%M:%S.123 {*|*|#} ",
        """
        15 {n} changes in {n} seconds. Saving...
        15 Background saving started by pid {n}
        15 Background saving terminated with success
        15 DB saved on disk
        10 RDB: {size} of memory used by copy-on-write
        5 Replica {ip}:{n} asks for synchronization
        5 Connection with replica {ip}:{n} lost.
        3 Ready to accept connections {tcp|unix}
        2 DB loaded from disk: {x} seconds
        """,
    ),
    "OpenStack": (
        "%Y-%m-%d %H:%M:%S.123 {n} {INFO|WARNING} nova.{compute.manager|virt} [req-{hex} - - -] ",
        """
        40 {ip} "GET /v2/{hex}/servers/detail HTTP/1.1" status: 200 len: {n} time: {x}
        6 {ip} "DELETE /v2/{hex}/servers/{hex} HTTP/1.1" status: 204 len: {n} time: {x}
        8 [instance: {hex}] VM Started (Lifecycle Event)
        8 [instance: {hex}] VM Paused (Lifecycle Event)
        8 [instance: {hex}] VM Resumed (Lifecycle Event)
        6 [instance: {hex}] Took {x} seconds to spawn the instance on the hypervisor.
        6 [instance: {hex}] Took {x} seconds to destroy the instance on the hypervisor.
        6 [instance: {hex}] Total memory: {size}, used: {size}
        6 [instance: {hex}] Total disk: {size}, used: {size}
        6 Auditing locally available compute resources for node {host}
        5 Active base files: {path}
        """,
    ),
    "Rails": (
        "{I|W}, [%Y-%m-%dT%H:%M:%S.%f #{n}]  {INFO|WARN} -- : [{hex}] ",
        """
        20 Started GET "{path}" for {ip} at 2024-03-14 10:00:00 +0000
        5 Started POST "{path}" for {ip} at 2024-03-14 10:00:00 +0000
        25 Processing by {Users|Orders|Carts}Controller#{index|show|create} as HTML
        20 Rendered {word}/_{word}.html.erb (Duration: {x}ms | Allocations: {n})
        20 Completed 200 OK in {n}ms (Views: {x}ms | ActiveRecord: {x}ms)
        4 Completed 404 Not Found in {n}ms (ActiveRecord: {x}ms)
        5 Redirected to https://example.org{path}
        5 Enqueued MailJob (Job ID: {hex}) to Sidekiq({word}) with arguments: "{user}"
        """,
    ),
    "Kafka": (
        "[%Y-%m-%d %H:%M:%S,123] {INFO|WARN} ",
        """
        15 [Log partition={word}-{n}, dir={path}] Rolled new log segment at offset {n} in {n} ms.
        10 [Log partition={word}-{n}, dir={path}] Deleting segment {n}
        15 [GroupCoordinator {n}]: Stabilized group {word} generation {n} with {n} members
        15 [GroupCoordinator {n}]: Member {user}-{hex} in group {word} has failed, removing it
        10 [GroupCoordinator {n}]: Assignment received from leader for group {word}
        8 [Partition {word}-{n} broker={n}] Shrinking ISR from {n},{n} to {n}
        8 [Partition {word}-{n} broker={n}] Expanding ISR from {n} to {n},{n}
        6 Creating topic {word} with configuration [] and initial partition assignment {n}
        4 Connection to node {n} ({host}/{ip}:9092) could not be established.
        """,
    ),
}
# Never change a setting for the sake of these; move the set above if you do.
HELD_OUT = {
    "Elasticsearch": (
        "[%Y-%m-%dT%H:%M:%S,123][{INFO |WARN }][o.e.c.{Metadata|Routing}Service  ] [{host}] ",
        """
        15 [{word}-{n}] creating index, cause [auto(bulk api)], templates [], shards [{n}]/[{n}]
        15 [{word}-{n}/{hex}] update_mapping [_doc]
        10 [gc][{n}] overhead, spent [{n}ms] collecting in the last [{x}s]
        8 Cluster health status changed from [{YELLOW|RED}] to [GREEN] (reason: [shards started])
        6 loaded module [{word}]
        6 loaded plugin [{word}]
        5 high disk watermark [90%] exceeded on [{hex}][{host}][{path}] free: {x}gb[{x}%]
        3 started
        3 stopping ...
        """,
    ),
    "Tomcat": (
        "%d-%b-%Y %H:%M:%S.123 {INFO|WARNING|SEVERE} [{main|exec-1}] org.apache.Host.deploy ",
        """
        12 Deploying web application directory [{path}]
        12 Deployment of web application directory [{path}] has finished in [{n}] ms
        8 Starting ProtocolHandler ["http-nio-{n}"]
        8 Stopping ProtocolHandler ["http-nio-{n}"]
        10 The web application [{word}] appears to have started a thread named [{word}-{n}]
        8 Servlet.service() for servlet [{word}] in context with path [{path}] threw exception
        4 Server startup in [{n}] milliseconds
        """,
    ),
    "dnsmasq": (
        "%b %d %H:%M:%S dnsmasq[{n}]: ",
        """
        40 query[{A|AAAA|PTR}] {word}.{word}.{com|de|org} from {ip}
        20 forwarded {word}.{word}.{com|de|org} to {ip}
        20 reply {word}.{word}.{com|de|org} is {ip}
        15 cached {word}.{word}.{com|de|org} is {ip}
        3 read /etc/hosts - {n} names
        3 using nameserver {ip}#53
        """,
    ),
    "firewall": (
        "%Y-%m-%dT%H:%M:%S.%f+01:00 {atlas|boreas} {kernel|fail2ban.actions[9]}: ",
        """
        40 [UFW BLOCK] IN=eth0 OUT= MAC={mac} SRC={ip} DST={ip} LEN={n} PROTO={TCP|UDP} DPT={n}
        10 [UFW ALLOW] IN= OUT=eth0 SRC={ip} DST={ip} LEN={n} PROTO={TCP|UDP} DPT={n}
        10 [{sshd|nginx}] Ban {ip}
        10 [{sshd|nginx}] Unban {ip}
        5 TCP: request_sock_TCP: Possible SYN flooding on port {n}. Sending cookies.
        5 eth{n}: link up, {n}Mbps, full-duplex
        5 eth{n}: link down
        """,
    ),
    "Airflow": (
        "[%Y-%m-%d, %H:%M:%S UTC] <{taskinstance|scheduler}.py:{n}> {INFO|WARNING} - ",
        """
        15 Dependencies all met for <TaskInstance: {word}.{word} manual__{n} [queued]>
        15 Starting attempt {n} of {n}
        15 Marking task as SUCCESS. dag_id={word}, task_id={word}, execution_date={n}
        4 Marking task as FAILED. dag_id={word}, task_id={word}, execution_date={n}
        15 Task exited with return code {n}
        10 Running on host: {host}
        8 Done. Returned value was: {phrase}
        8 {n} downstream tasks scheduled from follow-on schedule check
        """,
    ),
    "game server": (
        "[%H:%M:%S] [{Server thread|Worker-1}/{INFO|WARN}]: ",
        """
        20 {user} joined the game
        20 {user} left the game
        20 <{user}> {phrase}
        10 {user}[/{ip}:{n}] logged in with entity id {n} at ({x}, {x}, {x})
        10 {user} lost connection: {reason}
        8 {user} has made the advancement [{phrase}]
        6 Can't keep up! Is the server overloaded? Running {n}ms or {n} ticks behind
        4 Preparing spawn area: {n}%
        """,
    ),
}
_WORDS = "apple basket candle drum engine fabric garden hammer island jacket kettle ladder"
_NAMES = "ada bo carmen dmitri efua farid greta hiro imani jonas kavya lars mei nuno root"
_AGENTS = (
    "curl/8.5.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:125.0) Gecko/20100101 Firefox/125.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Safari/537",
    "Mozilla/5.0 (compatible; Examplebot/2.1; +http://example.org/bot.html)",
)
_REASONS = ("connection refused", "context deadline exceeded", "not found", "i/o timeout")


def _draw(name, draws):
    def word():
        return draws.choice(_WORDS.split())

    def tag(size):
        return "".join(draws.choices("bcdfghjklmnpqrstvwxz2456789", k=size))

    makers = {
        "n": lambda: str(int(draws.lognormvariate(5, 2))),
        "x": lambda: f"{draws.uniform(0, 60):.1f}",
        "hex": lambda: f"{draws.getrandbits(40):010x}",
        "ip": lambda: ".".join(str(draws.randrange(256)) for _ in range(4)),
        "mac": lambda: draws.randbytes(6).hex(":"),
        "size": lambda: f"{draws.uniform(1, 999):.1f} {draws.choice(['B', 'KB', 'MB'])}",
        "user": lambda: draws.choice(_NAMES.split()),
        "word": word,
        "phrase": lambda: " ".join(word() for _ in range(draws.randint(1, 4))),
        "host": lambda: draws.choice(["node-1", "node-2", "atlas", "boreas", "mx.example.org"]),
        "space": lambda: draws.choice(["default", "kube-system", "shop"]),
        "pod": lambda: f"{word()}-{tag(5)}",
        "path": lambda: f"/{word()}/{word()}" + draws.choice(["", ".html", "?page=2", "?q=tea"]),
        "winpath": lambda: f"C:\\Windows\\{word()}\\{word()}.dll",
        "agent": lambda: draws.choice(_AGENTS),
        "reason": lambda: draws.choice(_REASONS),
    }
    return makers[name]() if name in makers else draws.choice(name.split("|"))


def generate(system, lines=2000, seed=0):
    """Raw lines, their messages, and their true templates."""
    draws = random.Random(seed)
    header, table = (TUNED_ON | HELD_OUT)[system]
    weights, patterns = zip(
        *(r.strip().split(" ", 1) for r in table.strip().splitlines()), strict=True
    )
    templates = draws.choices(patterns, list(map(int, weights)), k=lines)

    def fill(pattern):
        return re.sub(r"\{([^{}]+)\}", lambda slot: _draw(slot[1], draws), pattern)

    start = datetime(2024, 3, 14)
    messages = [fill(template) for template in templates]
    headers = [fill((start + timedelta(seconds=at)).strftime(header)) for at in range(lines)]
    return [a + b for a, b in zip(headers, messages, strict=True)], messages, templates
