#!/bin/sh
# A resident handler in sh.
#
#   queue-work --resident -- ./handler.sh

# progress PERCENT [NOTE]
progress() {
    printf 'progress %s %s\n' "$tag" "$*" >&3
}

# Your work goes here. $1 is {"tag":…,"queue":…,"attempt":…,"payload":{"job":…,"data":…}}.
# What it prints is the result, so log to stderr. Any command that fails, fails the attempt.
run_job() {
    case $1 in *'"job":"render"'*)
        pages=$(printf '%s\n' "$1" | jq '.payload.data.pages | floor')
        for page in $(seq "$pages"); do
            progress $((100 * (page - 1) / pages)) "page $page"
            sleep 0.1
        done
        echo "{\"rendered\":$pages}"
        ;;
    esac
}

echo 'ready 1' >&3
while IFS= read -r line <&3; do
    tag=${line%%,*}
    tag=${tag#*:}
    # Not the condition of the "if", where the shell would ignore set -e.
    result=$(set -e; run_job "$line")
    status=$?
    if [ "$status" -ne 0 ]; then
        echo "error $tag exit status $status" >&3
    elif [ -n "$result" ]; then
        printf 'done %s %s\n' "$tag" "$(printf %s "$result" | tr '\n' ' ')" >&3
    else
        echo "done $tag" >&3
    fi
done
