# Sets `store` to the same folder as `locations.home`.
if [ -n "$HARDWON_HOME" ]; then
    store=$HARDWON_HOME
else
    case $OSTYPE in
        darwin*) store="$HOME/Library/Application Support/hardwon" ;;
        *) store=${XDG_DATA_HOME:-$HOME/.local/share}/hardwon ;;
    esac
fi
case $store in "~"/*) store=$HOME${store#?} ;; esac
