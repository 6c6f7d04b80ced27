"""A small library of everyday skills, and prompts that do and do not call for them."""

from hardwon.memory.skills import Skill

_DESCRIPTIONS = {
    "database-migrations": "Use when changing the database schema or writing Alembic migrations.",
    "releasing": "Use when cutting a release: bump the version, write the changelog, tag it.",
    "running-tests": "Use when running the tests of this project.",
    "pull-requests": "Use when opening or reviewing a pull request with the gh CLI.",
    "docker-images": "Build and publish the Docker images, and keep the Dockerfile small.",
    "translations": "Adding text that users see: gettext catalogues, locales and plural forms.",
    "stripe-webhooks": "Handle Stripe payment webhooks: signatures, retries and refunds.",
    "wrapping-errors": "Wrap errors from other Go packages, or the wrapcheck linter fails.",
    "backups": "Резервное копирование базы данных и восстановление из резервной копии.",
    "invoices": "請求書の発行と消費税の計算。インボイスのレイアウトを変更する場合に使用。",
}
LIBRARY = [Skill(name=n, description=d, body=f"Steps of {n}.") for n, d in _DESCRIPTIONS.items()]
RELATED = [
    ("Add a migration for the new orders table", "database-migrations"),
    ("we need a nullable email column, so change the schema and migrate", "database-migrations"),
    ("cut a release", "releasing"),
    ("Time to release 2.4. Can you update the changelog?", "releasing"),
    ("run the tests", "running-tests"),
    ("open a pull request for this branch", "pull-requests"),
    ("why is our docker image so big?", "docker-images"),
    ("The German translation of the plural is wrong", "translations"),
    ("a refund in Stripe never reaches us", "stripe-webhooks"),
    ("wrapcheck fails on my branch", "wrapping-errors"),
    ("Сделай резервную копию базы", "backups"),
    ("請求書の消費税が間違っています", "invoices"),
]
UNRELATED = [
    "yes, go ahead",
    "Rename this function and update its callers",
    "The button on the settings page is misaligned, and the text is too small to read",
    "What does this error mean?",
    "Add an image to the README",
    "Почему кнопка на странице настроек не работает?",
    "設定画面のボタンの色を変更してください",
]
