#!/bin/sh
# Replaces `java` in Surefire's fork, and saves its working directory, arguments and settings files.
fork=$(dirname "$0")/../fork
mkdir "$fork" || exit 1
printf '%s\0' "$PWD" "$@" > "$fork/arguments"
previous=
for argument; do
    [ "$previous" = -jar ] && cp -R "$(dirname "$argument")" "$fork/files"
    previous=$argument
done
exit 1
