#!/bin/sh
# Cargo calls this in place of the compiler. It gives the project's own packages the runtime and
# caps their lints. During a build, it saves each crate's arguments and messages.
support_directory=${0%/*}
set -- "$@" -L "dependency=$support_directory"
# A build script or a test may run the compiler itself, and check its diagnostics.
if [ -z "$CARGO_CRATE_NAME" ]; then exec "$@"; fi

# The runtime in a procedural macro then writes to the trace of the compilation.
export FAULTLENS_IN_COMPILER=1

package=$(cd "$CARGO_MANIFEST_DIR" && pwd -P)
is_own_package() { grep -qsxF "$package" "$support_directory/packages"; }
if [ -n "$FAULTLENS_IS_BUILD" ]; then
    unit=$(mktemp "$support_directory/units/XXXXXX")
    printf '%s\n' "$@" >"$unit"
    # Packages that only a test builds, as with trybuild, are not listed.
    case "$package/" in
    "$FAULTLENS_ROOT"/*) is_own_package || printf '%s\n' "$package" >>"$support_directory/packages" ;;
    esac
fi
# Debug information is dropped here and not in the profile, so that Cargo still accepts what the
# user has built. The project's plain build keeps it, because tests may check their backtraces.
if ! is_own_package; then exec "$@" -C debuginfo=0; fi
if [ -n "$FAULTLENS_BUILD_RECORD" ]; then set -- "$@" -C debuginfo=0 -C strip=debuginfo; fi

# A library without probes does not link the runtime, so rustdoc and tests can use it as it is.
case " $* " in
*" --crate-type bin "*) set -- "$@" --cfg __faultlens_executable ;;
*" --crate-type "*) ;;
*) set -- "$@" --cfg __faultlens_executable ;;
esac
runtime="__faultlens=$support_directory/lib__faultlens.rlib"
if [ -z "$FAULTLENS_ENFORCES_LINTS" ]; then
    set -- "$@" --extern "$runtime" --cap-lints allow
else
    # The runtime must trigger neither `unexpected_cfgs` nor `unused_crate_dependencies`.
    case " $* " in *" --check-cfg "*) set -- "$@" --check-cfg 'cfg(__faultlens_executable)' ;; esac
    case " $* " in *" --cfg __faultlens_executable "*)
        for argument; do
            case $argument in *.rs)
                if grep -qs '^extern crate __faultlens' -- "$argument"; then set -- "$@" --extern "$runtime"; fi ;;
            esac
        done ;;
    esac
fi
if [ -z "$FAULTLENS_IS_BUILD" ]; then exec "$@"; fi
"$@" 2>"$unit.messages"
status=$?
cat "$unit.messages" >&2
exit $status
