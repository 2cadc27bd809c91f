"""Generated logs in the manner of ten common systems, with their true templates.

A message's number is its weight. `{name}` draws a value; `{a|b}` draws one of the words.
"""

import random
import re
from datetime import datetime, timedelta

SYSTEMS = {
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
    header, table = SYSTEMS[system]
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
