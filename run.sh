#!/usr/bin/env bash
# Sets up what is missing, inside this folder where it can, and then runs one of:
#   serve [OPTIONS]   the service
#   test [OPTIONS]    the tests
#   install           nothing more: all that the tests and the linters need is then there
#   lint              ruff, mypy and import-linter
#   lowest [OPTIONS]  the tests, on the lowest versions that pyproject.toml allows
#   bench [NAME ...]  the benchmarks, beside the peers
set -euo pipefail
cd "$(dirname "$0")"
export PATH="$PWD/.venv/bin:$PATH:$PWD/.tools/services/bin"
unset PYTHONDONTWRITEBYTECODE  # each module is compiled once, when it is first imported

has() { command -v "$1" >/dev/null; }

# system_install "DEBIAN_NAME ..." "OTHER_NAME ..."
system_install() {
  local sudo=; [ "$(id -u)" = 0 ] || sudo=sudo
  if has apt-get; then
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $1
  elif has dnf; then $sudo dnf install -y $2
  elif has zypper; then $sudo zypper install -y $2
  elif has pacman; then $sudo pacman -S --noconfirm $2
  elif has apk; then $sudo apk add $2
  else echo "Install $1, then run this again." >&2; return 1
  fi >&2
}

# conda_install FOLDER PACKAGE...
conda_install() {
  local conda; conda=$(command -v micromamba mamba conda | head -n 1) || true
  [ -n "$conda" ] || { echo "No micromamba, mamba or conda to install ${*:2} with." >&2; return 1; }
  "$conda" create -y -q -p "$PWD/.tools/$1" --override-channels -c conda-forge "${@:2}" >&2
}

need_redis() { has redis-server || has valkey-server || system_install redis-server valkey; }

# Without any but Redis, their tests skip and say why; where CI is set, they fail.
need_test_programs() {
  { has weed && has geckodriver; } || conda_install services seaweedfs docker-compose geckodriver &
  need_redis
  local debian= other=
  has chromium || has chromium-browser || debian+=" chromium" other+=" chromium"
  has firefox-esr || has firefox || debian+=" firefox-esr" other+=" firefox"
  has npm || debian+=" npm" other+=" npm"
  [ -z "$debian" ] || system_install "$debian" "$other" || true
  wait
}

need_environment() {
  if [ ! -x .venv/bin/pip ]; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Auxo needs Python 3.11 or later.")'
    python3 -c 'import ensurepip' 2>/dev/null || system_install python3-venv python3-pip
    python3 -m venv --clear .venv
  fi
}

# set_up REQUIREMENT
set_up() {
  need_environment
  local stamp; stamp=.venv/installed-$(echo "$1" | cat - pyproject.toml constraints.txt | cksum | tr -d ' ')
  if [ ! -e "$stamp" ]; then
    echo "Installing Auxo's Python packages into .venv" >&2
    .venv/bin/pip install --quiet --no-compile --constraint constraints.txt --editable "$1" >&2
    touch "$stamp"
  fi
}

case "${1:-}" in
  serve)
    need_redis
    set_up .
    exec auxo "$@" ;;
  test)
    set_up '.[dev]'
    need_test_programs
    # More processes than two cores, since the service's tests mostly wait.
    exec pytest -n 4 --dist loadfile --no-loadscope-reorder "${@:2}" ;;
  install)
    need_environment
    need_test_programs &
    set_up '.[dev]'
    wait $! ;;
  lint)
    set_up '.[dev]'
    ruff check . && ruff format --check . && mypy && lint-imports ;;
  lowest)
    need_test_programs
    set_up '.[dev]'
    exec python -m tests.lowest_versions "${@:2}" ;;
  bench)
    need_test_programs
    set_up '.[dev]'
    has wrk || system_install wrk wrk
    [ -x /usr/bin/time ] || system_install time time
    [ -x .tools/r/bin/Rscript ] || conda_install r r-base r-gamlss r-nlme r-growthcleanr
    exec python -m benchmarks "${@:2}" ;;
  *)
    sed -n '2,8s/^# //p' "$0" >&2; exit 2 ;;
esac
