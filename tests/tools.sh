# shellcheck shell=bash
# Installs the tools that the checks need, once. Sourced from the top of the repository.

tools=${AFFINE_LS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/affine-ls-tests}
mkdir -p "$tools"

# need_debian PROGRAM:PACKAGE...
need_debian() {
  local pair packages=() as_root=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || packages+=("${pair#*:}")
  done
  ((${#packages[@]})) || return 0
  echo "Installing ${packages[*]} from Debian"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Puts Neovim, Helix and code-server into $tools/editors.
need_editors() {
  local packages=(nvim=0.12 helix=25.07 code-server=4.114)
  [[ $(cat "$tools/editors/.installed" 2>/dev/null) != "${packages[*]}" ]] || return 0
  echo "Installing ${packages[*]} from conda-forge"
  command -v micromamba >/dev/null || {
    echo "micromamba is needed to install the editors, and is not on PATH" >&2
    return 1
  }
  micromamba create --quiet --yes --prefix "$tools/editors" --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$tools/editors/.installed"
}

# Puts the oracles and the Python linters into the virtual environment $tools/python.
need_python() {
  cmp -s tests/requirements.txt "$tools/python/.installed" && return
  echo "Installing tests/requirements.txt from PyPI"
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --requirement tests/requirements.txt
  cp tests/requirements.txt "$tools/python/.installed"
}

# need_node_modules FOLDER
need_node_modules() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] && return
  echo "Installing the packages of $1 from npm"
  npm --prefix "$1" ci --loglevel error
}

# Sets $wasm_path to a PATH whose Rust builds WebAssembly. If the installed one cannot, another goes into $tools/wasm.
# shellcheck disable=SC2034
need_wasm() {
  wasm_path=$PATH
  [[ ! -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]] || return 0
  wasm_path=$tools/wasm/bin:$PATH
  [[ ! -d $tools/wasm/lib/rustlib/wasm32-unknown-unknown ]] || return 0
  echo "Installing Rust for WebAssembly from conda-forge"
  micromamba create --quiet --yes --prefix "$tools/wasm" --channel conda-forge rust=1.96 rust-std-wasm32-unknown-unknown
}

# Sets $server to the program that AFFINE_LS names, or else to a fresh debug build.
# shellcheck disable=SC2034
need_server() {
  [[ -n ${AFFINE_LS:-} ]] || cargo build --locked
  server=$(realpath -e "${AFFINE_LS:-${CARGO_TARGET_DIR:-target}/debug/affine-ls}")
}
