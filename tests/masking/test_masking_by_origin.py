"""What is read out of a key file or the environment is masked, whatever it is called."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.masking import mask
from hardwon.masking.session import mask_session
from hardwon.model.scripted import call, say
from support.traces import bash, edit, prompt, read, record_session, reply, tool, write
from support.transcripts import Transcript
from support.world import steps, wait_until

# Neither their names nor their looks give these away.
VAGUE, WORD, HEX = "tulip-" + "harbour-7", "marma" + "lade", "4be0643f1d98573b" + "97cdca98a65347dd"
ENV = f"NODE_ENV=production\n# Mail\nRELAY={VAGUE}\nexport MAIL_PASS='{WORD}' # new\nL=/var/log/app"


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).decode()


def post(world, name, input, output=""):
    world.hook("PostToolUse", tool_name=name, tool_input=input, tool_response=output)


def as_read(world, *calls):
    """`calls` are stored as the release stored them."""
    return repr(record_session(world.project, "old", prompt("Go"), *calls).events)


def test_a_real_session_leaves_no_value_in_the_store(world):
    (world.repo / ".env").write_text(ENV)
    (world.repo / "master.key").write_text(HEX)
    reads = call("Read", file_path=str(world.repo / ".env")), call("Bash", command="cat master.key")
    script = steps(*reads, say(f"They are {VAGUE}, {WORD} and {HEX}."))

    def answer(request):
        # A model takes longer to answer than the hook of the call before takes to record it.
        calls = sum(message["role"] == "assistant" for message in request.body["messages"])
        wait_until(lambda: everything_in(world.project.raw).count('"type":"call"') >= calls)
        return script(request)

    world.model.script = answer
    assert VAGUE in world.claude("Look at the keys")["result"]
    world.settle()
    world.hardwon("mistakes")  # Adds what only the transcript has.

    stored = everything_in(world.project.raw)
    assert '"type":"reply"' in stored
    assert not [secret for secret in (VAGUE, WORD, HEX) if secret in stored]


@pytest.mark.no_model
def test_hooks_store_no_value_then_or_later_and_keep_the_names(world):
    post(world, "Read", {"file_path": str(world.repo / ".env")}, ENV)
    post(world, "Bash", {"command": "cat config/master.key"}, HEX)
    post(world, "Bash", {"command": f"./send -x{VAGUE} {WORD} --for production"}, f"[{HEX}]")
    world.hook("UserPromptSubmit", prompt=f"Why was {VAGUE} refused?")
    world.hook("Stop", last_assistant_message=f"It is {WORD}.")
    world.settle()

    stored = everything_in(world.home.path / "projects" / world.project.path.name / "raw")
    assert not [secret for secret in (VAGUE, WORD, HEX) if secret in stored]
    for kept in ("NODE_ENV=", "# Mail", "RELAY=", "MAIL_PASS=", "/var/log/app", "--for production"):
        assert kept in stored
    state = everything_in(world.project.cache / "sessions")
    assert not [secret for secret in (VAGUE, WORD, HEX) if secret in state]


@pytest.mark.no_model
def test_an_import_stores_none_even_from_before_the_file_was_read(world, tmp_path):
    session = Transcript(world.repo).user(f"Is {VAGUE} right?").bash("cat .env", ENV)
    session.bash(f"./send {WORD}", "refused").assistant(f"No, and {WORD} is not either.")
    world.hardwon("import", str(session.save(tmp_path)))

    stored = everything_in(world.project.raw)
    assert "RELAY=" in stored
    assert VAGUE not in stored
    assert WORD not in stored


@pytest.mark.no_model
def test_an_old_trace_is_masked_when_it_is_read_and_stays_as_it_is(world):
    events = as_read(world, read(".env", ENV), bash(f"./send {VAGUE}"), reply(f"Sent {VAGUE}."))

    assert "RELAY=[masked:value]" in events
    assert "./send [masked:value]" in events
    assert VAGUE not in events
    assert VAGUE in everything_in(world.project.raw)


LINE = f"RELAY={VAGUE}"


@pytest.mark.parametrize(
    "step",
    [
        read("/home/me/.aws/credentials", f"[default]\nrelay = {VAGUE}"),
        read("secrets.yml", f"production:\r\n  relay: {VAGUE}\r\n"),
        read("credentials.json", json.dumps({"relay": VAGUE}, indent=1)),
        read("APP.ENV", f"\ufeff     1→# OLD={VAGUE}"),
        write(".env.local", LINE),
        edit(".env", "RELAY=old", LINE),
        tool("MultiEdit", {"file_path": ".env", "edits": [{"new_string": LINE}]}),
        tool("Grep", {"pattern": "RELAY"}, f"api/.env:3:{LINE}\napi/a.py:1:RELAY"),
        tool("TaskOutput", {"task_id": "b1"}, f"<output>\n{LINE}\n</output>"),
        bash("grep -rn -A1 MAIL .", f"./.env:2:MAIL=1\n./.env-3-{LINE}"),
        bash("git diff", f"diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+{LINE}"),
        bash("git show HEAD~3:.env", LINE),
        bash("cd api && grep RELAY .env* | cut -d= -f2", VAGUE),
        bash("cat < relay.key", VAGUE),
        bash("tr -d '\\n' < relay.key", VAGUE),
        bash("find . -name relay.key -exec cat {} \\;", VAGUE),
        bash("ls config/*.key | xargs cat", VAGUE),
        bash("for f in config/*.key; do cat $f; done", VAGUE),
        bash("""ruby -e 'puts File.read("config/relay.key")'""", VAGUE),
        bash("cat relay.key.bak", VAGUE),
        bash("cat credentials.json", json.dumps({"user": "bob", "relay": VAGUE, "n": 1})),
        bash("grep relay secrets.yml", f"relay: {VAGUE}"),
        bash("cat secrets.yml; git status -s", f"relay: {VAGUE}\n M a.py"),
        bash("find . -name .env | xargs cat", LINE),
        read("/home/me/.pgpass", f"db:5432:shop:app:{VAGUE}"),
        bash("ls; cat .env && npm test", f"a.js\n{LINE}\n1 failed"),
        bash("env | sort", f"A=1\nrelay={VAGUE}"),
        bash("printenv RELAY", VAGUE),
        bash('source .env; echo "It is $RELAY"', f"It is {VAGUE}"),
        bash('R=$(cat relay.key); echo "$R"', VAGUE),
        bash("export -p", f'declare -x RELAY="{VAGUE}"'),
        bash("ssh prod 'docker exec api env'", LINE),
        bash("kubectl exec api -- cat /run/secrets/relay", VAGUE),
        bash("docker inspect api", f'  "Env": [\n    "{LINE}",\n  ]'),
        bash("""node -p 'process.env.RELAY'""", VAGUE),
        bash("op read op://work/mail/relay", VAGUE),
        bash("psql -c 'select * from auth_token'", f" 12 | {HEX} | today"),
        bash(f"cat >> .env <<'EOF'\n{LINE}\nEOF"),
        bash(f"set -e; apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: .env\n+{LINE}\nEOF"),
        bash(f"git apply <<'EOF'\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-{LINE}\n+A=1\nEOF"),
        bash(f"echo '{LINE}' | tee -a .env"),
        bash(f"sed -i 's/^RELAY=.*/{LINE}/' .env"),
    ],
    ids=lambda step: str(next(iter(step["input"].values())))[:30],
)
@pytest.mark.no_model
def test_each_way_to_a_value_is_covered(world, step):
    secret = HEX if HEX in repr(step) else VAGUE
    events = as_read(world, step, bash(f"./send {secret}"))
    assert secret not in events


@pytest.mark.parametrize(
    "step",
    [
        bash("cat .env", "Exit code 1\ncat: .env: No such file or directory", failed=True),
        read(".env", "File does not exist.", failed=True),
        read(".env.example", "RELAY=change-me"),
        bash("source .env && npm test", "FAIL login\n  Error: connect ECONNREFUSED"),
        bash("cat .env && npm test", "FAIL login\n  Error: connect ECONNREFUSED"),
        bash('grep -rn "process.env" src', "src/a.ts:1:const port = process.env.PORT"),
        bash("grep -rn load src/credentials", "src/credentials/a.py:3:def load():"),
        bash("cut -d= -f1 .env", "DATABASE_URL\nPORT"),
        bash("cat .env | xargs npm run migrate", "Error: no such table"),
        bash("git check-ignore .env; ls .env*", ".env\n.env.local"),
        bash('N=$(ls | wc -l); echo "$N files, exit $?"', "12 files, exit 0"),
        bash("gh pr create --body 'Set the token in .env'", "https://example.test/pull/22"),
    ],
    ids=lambda step: str(next(iter(step["input"].values())))[:30],
)
@pytest.mark.no_model
def test_what_a_lesson_needs_stays(world, step):
    assert repr(step["output"]) in as_read(world, step)


@pytest.mark.no_model
def test_a_password_that_is_a_word_is_left_inside_longer_names(world):
    events = as_read(world, read(".env", "DB_PASS=sunflower"), bash("cat app/sunflower-db.yml"))
    assert "DB_PASS=[masked" in events
    assert "app/sunflower-db.yml" in events


@pytest.mark.no_model
def test_ordinary_settings_are_not_followed(world):
    values = {
        "POSTGRES_PASSWORD": "postgres",
        "COMPOSE_FILE": "docker-compose.dev.yml",
        "PGADDR": "localhost",
        "CACHE_STORE": "database",
        "NODE_OPTIONS": "--max-old-space-size=4096",
        "APP_NAME": "shop-front-dev",
    }
    text, said = "\n".join(map("=".join, values.items())), " ".join(values.values())
    events = as_read(world, read(".env", text), prompt(said))
    assert said in events
    assert events.count("=[masked:") == len(values)


PIECES = [
    "cat ",
    ".env",
    "env",
    " | ",
    "\n",
    "=",
    "A_B",
    VAGUE,
    HEX,
    ": ",
    '"',
    "#",
    "$",
    "echo ",
    "<<E",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@given(TEXTS, TEXTS)
def test_any_call_can_be_masked(command, output):
    [step] = mask_session([{"tool": "Bash", "input": {"command": command}, "output": output}])
    assert step["output"].count("\n") == output.count("\n")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("secret_key_base: §", HEX * 4),
        ("curl -H 'Ocp-Apim-Subscription-Key: §' example.test", HEX),
        ("x-vendor-key: §", HEX[:16]),
        ("signing_key: §", HEX),
        ("secret_key_base:\n  §", HEX * 2),
        ("otp_pepper: §", HEX * 2),
        ("DB_PASSWORD=§", "Tr0" + "<ub4dor"),
        ("password: §", "<Kq9" + "x7zP2"),
        ("password: §", "Kq9" + "\\x7'zP2"),
        ("postgres://app:§@db/app", "Kq9" + "<x7>zP2"),
        ("The password is §.", "Kq9" + "<x7zP2"),
        ('#define WIFI_PASS "§"', "bluegate" + "1931"),
        ("| User | Password |\n|---|---|\n| admin | § |", "Amber-Fox" + "-12!"),
        ("Client.new(SID, '§')", HEX),
        ('login(key="§")', HEX + HEX[:8]),
        ('connect(url, "app", "§")', "Sh0p" + "$Keeper4"),
        ("KEY = get(\n    'NAME',\n    '§',\n)", "(k2$x7=m_q!4v+9w" + "^c3z%8b&1n-5j#6t0"),
        ("Use this password to go on:\n\n§\n", HEX),
        ('#define WIFI_PSK  "§"', "bluegate" + "1931"),
        ("GET /forecast?q=York&appid=§&units=si", HEX),
        ("key1  FULL  §==", "q7Rk2Vx9Lm4Tz8Bn" + "3Wc6Hd1Y+/s5Jp0Ae" * 3),
    ],
)
def test_a_telling_name_or_look_is_enough(form, secret):
    before, after = form.split("§")
    masked = mask(before + secret + after)
    assert masked.startswith(before + "[masked:")
    assert masked.endswith("]" + after)
    assert masked.count("[masked:") == 1


@pytest.mark.parametrize(
    "text",
    [
        "password: Option<String>,",
        "const secret = config.get<string>('SECRET')",
        "Idempotency-Key: 4be0643f-1d98-573b-97cd-ca98a65347dd",
        f'sha256 = "{HEX * 2}"',
        "q7Rk2Vx9Lm4Tz8Bn" + "3Wc6Hd1Ys5Jp0Aeu",  # As some servers number their calls.
        "/tmp/q7Rk2Vx9Lm4Tz8Bn" + "3Wc6Hd1Ys5Jp0Aeu is the folder",
        'npm i "React@18"',
        "mv 20240101120000_AddIndexToUsersOnEmail2FA.cs x",
        "=== RUN   TestOpen_RetriesOnceWhenTheDiskIsBusy",
        "/var/folders/k3/9q1xzw7d5_b2mmtr4hcv8s_r0000gn/T/tmp0a7e3kfw",
    ],
)
def test_types_ids_and_paths_are_left_alone(text):
    assert mask(text) == text
