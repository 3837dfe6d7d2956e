# Sourced by the other scripts. Each need_* function puts one tool on PATH, and first installs it
# under .tools/ (or $FAULTLENS_TOOLS) if the machine lacks it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
TOOLS=${FAULTLENS_TOOLS:-$PWD/.tools}
WASM=wasm32-unknown-unknown
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

has_command() { command -v "$1" >/dev/null; }
print_status() { echo "==> $*" >&2; }
die() {
    echo "error: $*" >&2
    exit 1
}

# install_conda_packages NAME PACKAGE...: an environment of conda-forge packages in $TOOLS/NAME.
install_conda_packages() {
    local prefix=$TOOLS/$1
    shift
    [ -d "$prefix/bin" ] && return
    has_command micromamba || return 1
    print_status "Installing $* from conda-forge"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

# link_programs NAME PROGRAM...: those programs of an environment, and none of what came with them.
link_programs() {
    local prefix=$TOOLS/$1 program
    shift
    mkdir -p "$prefix/.programs"
    for program; do ln -sf "../bin/$program" "$prefix/.programs/"; done
    PATH=$prefix/.programs:$PATH
}

# install_crate NAME VERSION PROGRAM: built unoptimised, which saves minutes here and costs seconds in use.
install_crate() {
    local prefix=$TOOLS/$1-$2
    if [ ! -x "$prefix/bin/$3" ]; then
        print_status "Building $1 $2"
        CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
            cargo install --quiet --locked --root "$prefix" --version "$2" --bin "$3" "$1"
    fi
    PATH=$prefix/bin:$PATH
}

# install_debian_packages PACKAGE...: system packages, where that takes no password.
install_debian_packages() {
    has_command apt-get && [ "$(id -u)" = 0 ] || return 1
    print_status "Installing $*"
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "$@" >/dev/null
}

need_rust() {
    local required_minor_version
    required_minor_version=$(sed -n 's/^rust-version = "1\.\(.*\)"/\1/p' Cargo.toml)
    if ! has_command rustc || [ "$(rustc --version | cut -d. -f2)" -lt "$required_minor_version" ]; then
        export RUSTUP_TOOLCHAIN=1.$required_minor_version
        has_command rustup && rustup toolchain install --no-self-update "$RUSTUP_TOOLCHAIN" ||
            die "Faultlens needs Rust 1.$required_minor_version or later. Install rustup, which most package managers have, and run this again."
    fi
    [ -d "$(rustc --print target-libdir --target $WASM)" ] || rustup target add $WASM ||
        die "the app needs Rust's $WASM target, which 'rustup target add $WASM' installs."
}

need_trunk() {
    need_rust
    cargo fetch --quiet --locked
    cargo build --quiet --locked --workspace --bin bindgen
    mkdir -p "$TOOLS/bindgen"
    cp --update target/debug/bindgen "$TOOLS/bindgen/wasm-bindgen"
    PATH=$TOOLS/bindgen:$PATH
    if install_conda_packages web trunk=0.21.14 binaryen; then
        link_programs web trunk wasm-opt
        export TRUNK_OFFLINE=true
    else
        # Trunk then downloads wasm-opt itself.
        has_command trunk || install_crate trunk 0.21.14 trunk
    fi
}

# Panic messages name their source files. A report must not name its builder's home directory.
run_trunk_release() {
    local crates flags=
    for crates in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/; do
        [[ $crates == *" "* ]] || flags+=" --remap-path-prefix=$crates="
    done
    CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=$flags trunk "$@" --release --cargo-profile web
}

need_browsers() {
    has_command chromedriver || install_debian_packages chromium chromium-driver ||
        die "the browser tests need Chromium and chromedriver on PATH (Debian: chromium chromium-driver)."
    if ! has_command firefox; then
        install_debian_packages firefox-esr || { install_conda_packages firefox firefox && link_programs firefox firefox; } ||
            die "the browser tests need Firefox on PATH (Debian: firefox-esr)."
    fi
    if ! has_command geckodriver; then
        { install_conda_packages gecko geckodriver && link_programs gecko geckodriver; } || install_crate geckodriver 0.37.1 geckodriver
    fi
    export AXE_CORE=$TOOLS/axe/node_modules/axe-core/axe.min.js
    if [ ! -f "$AXE_CORE" ]; then
        has_command npm || { install_conda_packages node nodejs && link_programs node node npm; } || die "the accessibility test needs npm, to fetch axe-core."
        npm install --silent --no-audit --no-fund --prefix "$TOOLS/axe" axe-core@4.14.2
    fi
}

# What the runner's tests build and run their fixtures with.
need_languages() {
    has_command cc && has_command make || die "the tests need GCC 16 or later, and make."
    has_command clang || install_debian_packages clang || die "the tests need clang."
    has_command cmake || { install_conda_packages cmake cmake=4.4 && link_programs cmake cmake ctest; } || die "the tests need CMake 4.4 or later."
    has_command c++ && has_command meson && has_command ninja && has_command autoreconf && has_command automake ||
        install_debian_packages g++ meson ninja-build autoconf automake ||
        die "the tests need a C++ compiler, Meson, Ninja, Autoconf and Automake."
    if ! python3 -c 'import pytest' 2>/dev/null; then
        [ -x "$TOOLS/pytest/bin/pytest" ] ||
            { python3 -m venv "$TOOLS/pytest" && "$TOOLS/pytest/bin/pip" install --quiet pytest; } ||
            die "the tests need Python 3.15 or later, with pytest."
        PATH=$TOOLS/pytest/bin:$PATH
    fi
    if [ ! -x "$TOOLS/pytest-plugins/bin/pytest" ]; then
        print_status "Installing pytest's plugins"
        python3 -m venv "$TOOLS/pytest-plugins"
        "$TOOLS/pytest-plugins/bin/pip" install --quiet --disable-pip-version-check hypothesis==6.187.2 pytest==9.2.0 \
            pytest-asyncio==1.5.0 pytest-cov==7.1.0 pytest-randomly==5.1.0 pytest-xdist==3.9.0 setuptools==84.2.1
    fi
    need_java
    PATH=$PATH:/usr/sbin
    has_command slurmctld && has_command slurmd && has_command sbatch && has_command ip || install_debian_packages slurm-wlm iproute2 ||
        die "the tests need Slurm's programs, which they start themselves (Debian: slurm-wlm iproute2)."
}

need_java() {
    has_command javac && has_command mvn && return
    install_conda_packages java openjdk=25 maven && link_programs java java javac mvn ||
        die "the tests need Maven 3.10 and a JDK of version 25 or later."
}

need_linters() {
    cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1 ||
        rustup component add clippy rustfmt
    if [ ! -x "$TOOLS/lint/bin/check-jsonschema" ]; then
        print_status "Installing ruff, mypy and check-jsonschema"
        python3 -m venv "$TOOLS/lint"
        "$TOOLS/lint/bin/pip" install --quiet --disable-pip-version-check check-jsonschema==0.40.0 mypy==2.5.0 ruff==0.17.8
    fi
    has_command actionlint || { install_conda_packages actionlint actionlint && link_programs actionlint actionlint; } ||
        die "the linters need actionlint on PATH, or micromamba to install it."
    link_programs lint ruff mypy check-jsonschema
}
