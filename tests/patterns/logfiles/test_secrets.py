"""Every secret here is made up. In a line, `S` stands for a secret and `P` for one with spaces."""

import random
import re
import string

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from negent import patterns
from negent.patterns import mask_secrets
from negent.patterns.logfiles.secrets import replace_secrets, secret_spans, secrets_by_line

CUED = r"""
run: curl -u admin:S https://kept.example.com/v1
curl --user 'admin:P' kept
smbclient -U admin%S kept
run: mysql -uroot -pS kept
COMMAND=/usr/bin/mysql -u root -p'P' kept
exec sshpass -p S ssh kept
docker login -u bob -p S kept
sqlcmd -S kept -U sa -P S
redis-cli -h kept -a S
ldapsearch -D cn=admin -w S kept
java -Ddb.password=S -jar kept
keytool -storepass S kept
openssl rsa -passin pass:S -in kept
backup --s3-secret S --kept
backup --api-key=S kept
args ["kept", "--password", "P"]
echo S | sudo -S kept
htpasswd -b kept bob S
env PGPASSWORD=S kept
export AWS_SECRET_ACCESS_KEY="P" kept
soap <password>P</password> kept
soap <wsse:Password Type="text">P</wsse:Password> kept
<apiKey><![CDATA[P]]></apiKey> kept
<property><name>fs.s3a.secret.key</name><value>P</value></property> kept
<add key="DbPassword" value="P"/> kept
<input value="P" name="password"/> kept
soap &lt;password&gt;P&lt;/password&gt; kept
config {"name":"DB_PASSWORD","value":"P"} kept
config [{"value": "P", "name": "api_token"}, {"name": "colour", "value": "kept"}]
config {"ParameterKey": "DbPassword", "ParameterValue": "P"} kept
params {'password': b'P'} kept
form {"password": ["P", "P"]} kept
form {"passwordConfirmation": "P", "user": "kept"}
form {"credentials": {"user": "bob", "word": "P"}} kept
body {"payload": "{\"password\": \"P\", \"user\": \"kept\"}"}
body {\x22password\x22:\x22P\x22} kept
msg="login password=\"P\" kept"
ruby {:password=>"P", :user=>"kept"}
php [password] => P
User(name=bob, password=P, role=kept)
Config(token=Some(S)) kept
called setPassword("P") kept
login with password [P] kept
login with password: P
login password=P user=kept
login password = P
login password: P trace 4bf92f3577b34da6kept
Password for svc: P
the password for user bob is P
changed password to P
密码：S
redis command AUTH S
redis "AUTH" "default" "S"
smtp AUTH PLAIN S
ftp command: PASS S
requirepass S
net use Z: kept /user:bob S
<entry key="db.password">P</entry> kept
<param name="secret">P</param> kept
<key>Password</key><string>P</string> kept
user bob pwd S kept
SET PASSWORD FOR 'bob'@'kept' = 'P'
snmpwalk -v2c -c S kept
CONFIG SET masterauth S
apikey S kept
SECRET_KEY_BASE S kept
your recovery code: S kept
ConvertTo-SecureString "P" -kept
run --password    S kept
sshpass -p   S kept
password_confirmation: P
secret_key_base: S
INFO:root:password is P
with token password: P
curl -u admin:S2pass kept
machine kept login bob password S
body user=svc&password=S&x=kept
body user%3Dsvc%26password%3DS%26x%3Dkept
GET /go?next=%2Flogin%253Ftoken%253DS kept
GET /blob?sv=1&sig=S&se=kept
GET /cb?code=SS&state=kept
jdbc:oracle:thin:svc/S@kept:1521/x opened
sqlplus scott/S@kept
dsn root:S@tcp(kept:3306)/shop
opened redis://:S@kept:6379
opened amqp%3A%2F%2Fbob%3AS%40kept
Server=db;User Id=sa;Password=P;Database=kept
DRIVER=x;UID=sa;PWD={S;S};APP=kept
AccountName=kept;AccountKey=S;
header X-Api-Key S kept
header X-Auth-Token: S kept
headers [('Authorization', 'Basic S')] kept
headers map[Authorization:[Token S] Host:[kept]]
curl -H "Authorization: Digest username=bob, response=S" kept
Proxy-Authorization: Negotiate S kept
jar Cookie: theme=dark; sid=S; other=S kept
Set-Cookie: login=S; Path=/ kept
CREATE USER svc WITH PASSWORD 'P' kept
ALTER USER bob IDENTIFIED WITH native BY 'P' kept
dbPassword="P" kept
creds secretAccessKey=S kept=1
auth=S kept
connecting with token S kept
api key S kept
JSESSIONID=S kept
-----BEGIN RSA PRIVATE KEY----- S S -----END RSA PRIVATE KEY----- kept
""".strip().splitlines()

READABLE = """
Failed password for invalid user root from 10.0.0.1 port 22 ssh2
Accepted publickey for bob from 10.0.0.1
pam_unix(sshd:auth): authentication failure; logname= uid=0
sudo: bob : TTY=pts/0 ; PWD=/home/bob ; USER=root ; COMMAND=/bin/mkdir -p /srv
Access denied for user 'bob'@'db' (using password: YES)
INFO auth: user bob logged in
INFO TokenService: started with 4 threads
failed to refresh token: context deadline exceeded
password reset requested by bob@example.com
prompt_tokens=120 token_count=3 key_id=7 password_file=/run/p bypass=on
--- PASS: TestLogin (0.01s)
chpasswd[1045]: done; evicted key 8268
2024-03-01 10:00:00 UTC:10.0.0.4(50199):app@shop:[1099]:LOG
pam_unix(passwd:chauthtok): done, azure_credentials.go:220] image pulled
auth-service.service: Scheduled restart job
<48>1 - host auth 120 ID47 - cache hit for key 123
check_password: Authentication for user bob failed at http://auth-service:8080
Failed publickey ed25519 via oauth provider, then ran sh -c ls
PASS src/login.test.js
docker run -u 1000:1000 -p 8080:80 web@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c
GET http://example.com:8080/users/bob@example.com
[main:FastLeaderElection@774] Http11NioProtocol AbstractS3ObjectStore2
trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span 00f067aa0ba902b7
at 9fceb02d0ae598e95dc970b74767f19372d61af8 by 123e4567-e89b-12d3-a456-426614174000
request req_Xy12AbCdEf34GhIjKl job 01ARZ3NDEKTSV4RRFFQ69G5FAV requestId: "Zm9vYmFyQmF6UXV4MTIz"
blk_4111111111111111 blk_-4111111111111111 job 4111111111111111 trace_id=5555555555554444
took 0.4111111111111111 s at 1709287200000123 of 4111111111111112
""".strip().splitlines()


def filled(line, word):
    line = re.sub(r"(?<![A-Z])P(?![A-Za-z])(?<!-P)", "S S, S", line)
    return re.sub(r"(?<!-)(?:(?<![A-Z])|(?<=%3[AD])|(?<=%253D))S+(?![A-Za-z])", word, line)


@pytest.mark.parametrize("line", CUED)
def test_what_follows_a_cue_is_withheld_and_the_rest_is_kept(line, tmp_path):
    for word in ("zqzqzqzqz", "Zq7!zq9_zq", "zq.zq/zq+zq"):
        raw = filled(line, word)
        masked = mask_secrets(raw)
        assert word in raw and "zq" not in masked.lower(), masked
        assert masked.count("kept") == raw.count("kept"), masked
        assert secrets_by_line(pa.array([raw])) == {0: secret_spans(raw)}
    result = patterns.logs([f"2024-03-01T10:00:00Z INFO {filled(line, 'zqzqzqzqz')}"] * 3)
    result.save(tmp_path / "model")
    assert "zq" not in repr(result.to_dict()) + repr((tmp_path / "model").read_bytes())


@pytest.mark.parametrize("line", READABLE)
def test_ids_and_talk_of_secrets_stay_readable(line):
    assert mask_secrets(line) == line


@pytest.mark.parametrize(
    "secret",
    [
        "4111111111111111",
        "5555 5555 5555 4444",
        "3782-822463-10005",
        "ghp_" + "a" * 36,
        "SG." + "a" * 22 + "." + "b" * 43,
        "0123456789abcdef" * 2 + "-us12",
        "1234567890:" + "a" * 35,
        "gldt-" + "a" * 20,
        "$2b$12$" + "a" * 53,
    ],
)
def test_a_known_form_needs_no_cue(secret):
    assert mask_secrets(f"saw {secret} today") == "saw <secret> today"
    assert secrets_by_line(pa.array(["", f"saw {secret} today"])) == {1: [(4, 4 + len(secret))]}


def test_a_cue_makes_any_long_number_a_card():
    masked = mask_secrets("card_number=4111111111111112 cvv 123 total 12")
    assert masked == "card_number=<secret> cvv <secret> total 12"


def test_generated_keys_are_masked_and_generated_ids_are_not():
    draw = random.Random(0).choices
    keys = ["".join(draw(string.ascii_letters + string.digits, k=32)) for _ in range(300)]
    assert {mask_secrets(f"got {key}") for key in keys} == {"got <secret>"}
    for name in ("trace_id=", "request ", "blk_", "job #", "commit "):
        for letters, size in ((string.digits, 16), ("0123456789abcdef", 40)):
            lines = [name + "".join(draw(letters, k=size)) for _ in range(200)]
            assert list(map(mask_secrets, lines)) == lines


@pytest.mark.parametrize("mail", ["o'neil@example.com!", "zoë@example.de", "to/bob@example.org?"])
def test_a_model_learns_no_mail_address(mail):
    assert "example" not in replace_secrets(f"wrote {mail} today", lambda _: "")


PIECES = [*re.findall(r"\w+|\W", " ".join(CUED + READABLE)), "\n", "\\", "é"]


@given(st.lists(st.sampled_from(sorted(set(PIECES))), max_size=12).map("".join), st.integers(0, 40))
def test_many_lines_are_masked_as_one_is_and_a_part_shows_no_more_than_the_whole(line, cut):
    masked = mask_secrets(line)
    assert secrets_by_line(pa.array([line])).get(0, []) == secret_spans(line)
    parts = mask_secrets(line, 0, cut) + mask_secrets(line, cut)
    assert parts.replace("<secret>", "") == masked.replace("<secret>", "")


def test_lines_that_differ_in_digits_alone_are_each_masked_rightly():
    forms = ["paid 411111111111111{} now", "mfa{} token=7{}", "{}fa code: 12", "password%3{}x y"]
    lines = [form.replace("{}", digit) for form in forms for digit in "0123456789D"]
    lines += [f"at 1{n} password=hunter{n}" for n in range(20)]
    expected = {row: spans for row, line in enumerate(lines) if (spans := secret_spans(line))}
    assert secrets_by_line(pa.array(lines)) == expected
    assert {1, 24, 43}.issubset(expected) and not {0, 23} & {*expected}
