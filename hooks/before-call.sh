# The agent waits for this hook before every tool call, and starting Python takes several times as
# long as all of this. So Python is started only for a call that the fence or a rule may turn back,
# or that this script cannot read, and only hook.py turns one back. Of the other calls, this script
# itself notes edits and commands, for the tripwires that look back on a turn. Claude Code's own
# shell reads this file, which saves starting a second one.

payload=$(cat)
LC_ALL=C # bash matches bytes far faster than characters.

ask_python() {
    printf '%s' "$payload" | python3 -I -S -X utf8 "$CLAUDE_PLUGIN_ROOT/hooks/hook.py"
    exit
}

ask_if_it_has() {
    case $payload in *"$1"*) ask_python ;; esac
}

. "$CLAUDE_PLUGIN_ROOT/hooks/find-store.sh"
# Python is the quicker over a long call.
[ "${#payload}" -lt 8000 ] && cd -P "$store" >/dev/null || ask_python
real_store=$PWD
cd "$OLDPWD" || ask_python

# The fence stops only a call that names the store or the commands, or follows a link there.
case $payload in *[Hh][Aa][Rr][Dd][Ww][Oo][Nn]* | *'"Glob"'*) ask_python ;; esac
for name in "${store##*/}" "${real_store##*/}"; do
    case $name in *[!A-Za-z0-9._-]*) ask_python ;; esac
    ask_if_it_has "$name"
done

# Cut at its quotes, JSON gives a key, a colon and a value. A quote inside a text has a backslash.
set -f
IFS='"'
session= cwd= tool= agent= file= key= between=
for value in $payload; do
    case $key$between in
        session_id: | "session_id: ") session=${session:-$value} ;;
        tool_name: | "tool_name: ") tool=${tool:-$value} ;;
        cwd: | "cwd: ") cwd=${cwd:-$value} ;;
        agent_type: | "agent_type: ") agent=${agent:-$value} ;;
        file_path:* | notebook_path:* | path:*)
            case $value in [!/]* | *[\\\$\'~]*) ask_python ;; esac
            file=$value path=$value
            while [ -n "$path" ]; do
                [ -L "$path" ] && ask_python
                path=${path%/*}
            done
            ;;
    esac
    key=$between between=$value
done
set +f
IFS=" "
[ "$tool" != apply_patch ] || ask_python # Only Python can tell the files of Codex's patch.
input="$cwd ${payload#*'"tool_input"'}" # A path in a command may start from there.

# The rules. A session's trace shows which project it belongs to.
for trace in "$store"/projects/*/raw/"$session".jsonl; do
    [ -f "$trace" ] || ask_python
    cache=${trace%/raw/*}/cache
    [ -f "$cache/index" ] || continue
    [ -r "$cache/watchwords" ] || ask_python
    set -f
    while read -r words; do
        for word in $words; do
            case $input in *$word*) ;; *) continue 2 ;; esac
        done
        ask_python
    done <"$cache/watchwords"

    # Tripwires need to know of edits and commands only later. `live/turn.py` has the format.
    steps=$cache/sessions/$session/steps
    [ -f "$steps" ] || continue
    case $tool in
        Edit | MultiEdit | Write | NotebookEdit) printf 'edit\t%s\t%s\n' "$file" "$agent" ;;
        Bash | Monitor | PowerShell) printf 'shell\t\t\n' ;;
    esac >>"$steps"
done
