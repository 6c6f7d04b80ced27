"""The names that Claude Code's own commands and skills have, or have had."""

_NAMES = """
add-dir advisor agents allowed-tools android app auto-mode-setup autocompact autofix-pr background
bashes batch bg branch btw bug cd checkpoint chrome claude-api clear code-review color
commit-push-pr compact config context continue copy cost dataviz debug deep-research desktop diff
doctor effort exit export extra-usage fast feedback fewer-permission-prompts focus fork goal
heapdump help hooks ide init insights install-github-app install-slack-app ios keybindings
list-agents login logout loop mcp memory mobile model new output-style passes permissions plan
plugin plugin-authoring plugins powerup pr-comments privacy-settings quit rc recap release-notes
reload-plugins reload-skills remote-control remote-env rename reset resume review rewind routines
run run-skill-generator sandbox schedule security-review settings simplify skills stats status
statusline stickers stop tasks team-onboarding teleport terminal-setup theme todos tp tui ultraplan
ultrareview undo update-config upgrade usage verify version vim voice workflow-authoring
workflow-launch-exec workflows
"""
COMMANDS = frozenset(_NAMES.split())
