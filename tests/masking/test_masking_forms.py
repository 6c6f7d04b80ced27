"""The ways in which people write a secret down, and the harmless text that looks like them."""

import pytest

from hardwon.masking import mask
from hardwon.recording import scrub

pytestmark = pytest.mark.no_model

ISSUED = "q7Rk2" + "Vx9Lm4Tz8Bn3Wc6Hd1Y"
CHOSEN = [
    "marma" + "lade",
    "PurpleMonkey" + "Dishwasher",
    "Autumn." + "1999",
    "$ilverF" + "0x",
    ISSUED,
]

# `§` is the secret's place. These hold any password.
FOR_PASSWORDS = r"""
podman login quay.example -u bot -p §
az login --service-principal -u id -p '§' --tenant t
helm registry login r.example \⏎  -u me \⏎  -p §
/usr/bin/redis-cli -n 2 -a § flushdb
mongosh -u root -p § admin
mariadb-dump -uroot -p§ app
sqlcmd -S db -U sa -P "§" -Q "select 1"
ldapsearch -x -D cn=admin -w § -b dc=example
sshpass -p § ssh -p 2222 host
unzip -P § backup.zip
openssl enc -aes-256-cbc -k § -in a
openssl pkcs12 -export -passout pass:§ -out a.p12
keytool -list -storepass § -keystore a.jks
security add-generic-password -a me -s app -w §
htpasswd -bc .htpasswd alice §
smbclient //nas/share -U alice%§
http -a alice:§ example.test
curl --user 'alice:§' example.test
helm install db --set auth.rootPassword=§ chart
kubectl create secret generic db --from-literal=password=§
java -Ddb.password=§ -jar app.jar
run(["psql", "--password", "§", "app"])
echo § | docker login -u me --password-stdin
echo -n "§" | gh secret set DEPLOY
printf '%s' '§' | gcloud secrets create db --data-file=-
printf '§\n' | sudo -S make install
echo '§' | vercel env add DB_PASSWORD production
echo § > /run/secrets/db_password
podman login --password-stdin r.example <<< "§"
vault login - <<EOF⏎§⏎EOF
gh secret set DB_PASSWORD --body "§"
aws ssm put-parameter --name /app/db_password --type SecureString --value §
ParameterKey=DBPassword,ParameterValue=§
git config --global sendemail.password §
set -gx PGPASSWORD §
dotnet user-secrets set Db:Password §
setx SMTP_PASSWORD "§"
ENV MYSQL_ROOT_PASSWORD §⏎RUN make
[{"Key":"smtp_password","Value":"§"}]
{\"name\":\"REDIS_PASSWORD\",\"value\":\"§\"}
- name: PGPASSWORD⏎  value: §⏎- name: PORT
  7→  - name: PGPASSWORD⏎  8→    value: "§"
<add key="MailPassword" value="§" />
<entry key="password">§</entry>
<name>fs.password</name>⏎<value>§</value>
<key>Password</key>⏎<string>§</string>
<wsse:Password>§</wsse:Password>
variable "db_password" {⏎  type = string⏎  default = "§"⏎}
define( "FTP_PASS", "§" );
System.setProperty("trustStorePassword", "§");
source.setPassword("§");
ALTER ROLE reports ENCRYPTED PASSWORD '§';
create user reports password '§';
CREATE USER 'a'@'%' IDENTIFIED BY '§';
alter user a identified with caching_sha2_password by '§';
machine ftp.example⏎  login alice⏎  password §⏎
default login anonymous password §
requirepass §
CHECK=curl.exe -u alice:§ example.test
{"run": "cd db\nmysql8 -p§ app"}
rabbitmqctl add_user bob §
mysqladmin -u root password §
ssh-keygen -t rsa -N § -f key
ConvertTo-SecureString "§" -AsPlainText -Force
SET PASSWORD FOR 'a'@'b' = '§';
CREATE LOGIN a WITH PASSWORD = N'§';
requests.get(url, auth=("bob", "§"))
smtp.login('bob', '§')
{"value": "§", "name": "DB_PASSWORD"}
connect(process.env.DB_PASSWORD || "§");
credentials {⏎  password "§"⏎}
Password: `§`
db:⏎  password: §⏎  port: 1
db:⏎  password: § # staging
password: >-⏎  §⏎
[client]⏎password = §⏎
DB_PASSWORD ?= §
MAIL_PW=§
Server=db;User Id=sa;Password=§;Encrypt=true
host=db user=app password=§ dbname=app
jdbc:mysql://db/app?user=a&password=§&ssl=1
root:§@unix(/tmp/mysql.sock)/app
DSN=root:§@db.example:3306/app
sqlplus scott/§@orcl
jdbc:oracle:thin:scott/§@db:1521/orcl
my password is §, please log in
The password for the staging database is §.
the admin password is now "§"
user: alice password: §
**Password:** §
数据库密码是§
пароль: §
"""
# These hold only what looks like no word.
FOR_TOKENS = r"""
npm config set //registry.example/:_authToken §
aws configure set aws_session_token § --profile ci
JWT_KEY="base64:§"
here is my api key §, use it
The token for CI is `§`.
I changed the password to § yesterday
log in as alice with password § and look
| Password | § |
use § as the password
The root password has been changed to §.
my pass is §
"""


def forms(listed):
    return [line.replace("⏎", "\n") for line in listed.strip().split("\n")]


def shown(form, secret):
    masked = mask(form.replace("§", secret))
    for kind in ("password", "token", "credential", "cookie"):
        masked = masked.replace(f"[masked:{kind}]", "§")
    return masked


@pytest.mark.parametrize("form", forms(FOR_PASSWORDS))
def test_a_password_is_masked_and_nothing_else_is(form):
    assert {secret: shown(form, secret) for secret in CHOSEN} == dict.fromkeys(CHOSEN, form)


@pytest.mark.parametrize("form", forms(FOR_TOKENS))
def test_a_token_is_masked_and_nothing_else_is(form):
    assert shown(form, ISSUED) == form


@pytest.mark.parametrize("form", ['curl -H "Cookie: §" a.test', "curl -b '§' a.test", "Cookie: §"])
def test_a_login_cookie_is_masked_even_if_it_is_a_word(form):
    assert shown(form, f"theme=dark; sessionid={CHOSEN[0]}") == form


@pytest.mark.parametrize("secret", ["mysecretpassword", "TopSecret", "MARMALADE", "Autumn.Leaves9"])
@pytest.mark.parametrize("form", ["DB_PASSWORD=§", "ENV DB_PASSWORD §", "redis-cli -a § ping"])
def test_a_password_may_look_like_a_name(form, secret):
    assert shown(form, secret) == form


@pytest.mark.parametrize(
    "form",
    [
        "aws configure set aws_secret_access_key §",
        "export API_KEY=§",
        "export GITHUB_TOKEN='§'",
        "gh secret set API_KEY --body §",
    ],
)
def test_under_a_plain_name_a_key_may_be_a_word(form):
    assert shown(form, "correcthorse") == form


@pytest.mark.parametrize("form", ["password: §", "DB_PASSWORD=§"])
def test_a_password_may_look_like_an_attribute(form):
    assert shown(form, "john.smith2024") == form


def test_a_field_is_judged_by_its_neighbour():
    given = {
        "env": [{"value": CHOSEN[0], "name": "PGPASSWORD"}, {"name": "USER", "value": "alice"}],
        "args": ["--password", CHOSEN[0], "--user", "alice", "--ask-password", "--verbose"],
    }
    assert str(scrub(given)) == str(given).replace(CHOSEN[0], "[masked:password]")


HARMLESS = r"""
password: string
  password: SecretStr
  password: CharField
  secret: Uint8Array
token = getToken()
token = "operator"
API_KEY=placeholder
  password: form.field2
    password = candidate
connect(user=name, password=chosen)
const user = { name, password: chosen };
The password is incorrect.
the password is required, and the token is expired
The password is stored in the vault.
if the password is too short, say so
Set the password to something long.
Send a password reset link. The secret is GITHUB_TOKEN.
all tests pass on python3.12
the key is Ctrl+Shift+F5
Invalid password: mismatch
Set DB_PASSWORD before you start.
ENV DB_PASSWORD $DB_PASSWORD
mkdir -p build/output && cp -a source target
docker login -u me -p "$REGISTRY_PASSWORD" r.example
docker run -p 27017:27017 mongo
mysql -u root -p inventory
echo "$TOKEN" | gh auth login --with-token
echo "checking" | grep passwd
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:
<label for="password">Passwort</label>
fields = ("password", "username", "email")
register("password", options)
getPassword("keychain")
Each library is identified by 'name'.
DEBUG=pw:browser,pw:channel npm test
git@example.test:2024/notes.git node:20@sha256:12ab
Cookie: theme=midnight
"""


def test_a_form_may_be_cut_off_anywhere():
    for form in forms(FOR_PASSWORDS) + forms(FOR_TOKENS) + forms(HARMLESS):
        text = form.replace("§", ISSUED)
        for cut in range(len(text)):
            for part in (text[:cut], text[cut:]):
                assert mask(mask(part)) == mask(part)


@pytest.mark.parametrize("text", forms(HARMLESS))
def test_harmless_text_is_left_alone(text):
    assert mask(text) == text
