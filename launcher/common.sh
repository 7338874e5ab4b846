# shellcheck shell=bash
# Messages go to standard error, so that standard output holds only results.

say() { printf 'txcache: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

misuse() {
  say "$@"
  say "run ./txcache help for usage"
  exit 2
}

has() { command -v "$1" >/dev/null 2>&1; }

is_root() { [[ $(id -u) -eq 0 ]]; }
