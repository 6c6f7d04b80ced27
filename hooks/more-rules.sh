# The host caps each hook's output, so several hooks share the rules at a start. This is one of the
# further ones, number `part`. Most rulebooks fit in the first, so Python is started only if a project
# needs this part, or has rules and no index that would say.

give_part() {
    python3 -I -S -X utf8 "$CLAUDE_PLUGIN_ROOT/hooks/hook.py" "$part"
    exit
}

# Only the top of a main checkout tells the session's project without Python.
is_anothers() {
    [ -d "$CLAUDE_PROJECT_DIR/.git" ] && read -r root <"$1/root" && [ -d "$root" ] || return 1
    [ -z "$HARDWON_REPLAY" ] || return 1
    for rule in "$store"/personal/*.md; do [ -f "$rule" ] && return 1; done
    ! [ "$root" -ef "$CLAUDE_PROJECT_DIR" ]
}

. "$CLAUDE_PLUGIN_ROOT/hooks/find-store.sh"
if [ -n "$HARDWON_REPLAY" ]; then set -- "$HARDWON_REPLAY"; else set -- "$store"/projects/*; fi
for project; do
    if [ -f "$project/cache/parts" ] && read -r parts <"$project/cache/parts"; then
        [ "$parts" -le "$part" ] || is_anothers "$project" || give_part
    else
        for file in "$project"/skills/*/* "$project"/agents/*.md "$project"/routing.md; do
            [ ! -f "$file" ] || is_anothers "$project" || give_part
        done
    fi
done

# The host takes it for an error if a hook ends before its input is written.
while read -r line; do :; done
