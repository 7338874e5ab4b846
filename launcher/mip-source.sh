# shellcheck shell=bash disable=SC2154  # root is set by the caller
# The source of PostgreSQL, and the sibling patches on it.

# The minor version that each series is tested on, with the SHA-256 of its tarball.
declare -A tested_version=([15]=15.20 [18]=18.6)
declare -A tested_checksum=(
  [15.20]=30e65cbbb771a39b553ed2df7e65622e65647aed55dbc19bd0fe853ff0a08442
  [18.6]=555610c24d53e4316da5b7d3fc25c279d96856d5e0e23ee308c328c5fa881d9f
)
# An archive of Debian's that has each, and the suite there.
declare -A debian_archive=([15]=https://deb.debian.org/debian-security [18]=https://deb.debian.org/debian)
declare -A debian_suite=([15]=bookworm-security [18]=sid)

# The server's user must be able to reach it, which rules out root's home.
mip_cache() {
  if [[ -n ${TXCACHE_CACHE:-} ]]; then
    readlink -m -- "$TXCACHE_CACHE"
  elif is_root; then
    echo /var/cache/txcache
  else
    echo "${XDG_CACHE_HOME:-$HOME/.cache}/txcache"
  fi
}

kept_source() { echo "$(mip_cache)/postgresql-$1.tar.bz2"; }

has_checksum() { [[ $(sha256sum <"$1") == "$2  -" ]]; }

fetch() { curl --fail --silent --show-error --location --connect-timeout 20 --max-time 900 "$@"; }

require_series() {
  [[ -n ${tested_version[$1]:-} ]] || fail "the sibling patches are for PostgreSQL 15 and 18, not $1"
}

# Takes the user's tarball. Puts it in the cache, and prints its version.
keep_source() {
  local version kept
  [[ -f $1 ]] || fail "there is no file $1"
  version=$(tar -tjf - <"$1" 2>/dev/null | sed -nE '1{s|^postgresql-([0-9]+\.[0-9]+)/.*|\1|p;q}' || true)
  [[ -n $version ]] || fail "$1 is not the source of a PostgreSQL release, such as postgresql-${tested_version[18]}.tar.bz2"
  require_series "${version%.*}"
  kept=$(kept_source "$version")
  if ! cmp -s -- "$1" "$kept"; then
    bzip2 --test <"$1" 2>/dev/null || fail "$1 is damaged or cut short; download it again"
    [[ -z ${tested_checksum[$version]:-} ]] || has_checksum "$1" "${tested_checksum[$version]}" ||
      fail "$1 is not postgresql-$version.tar.bz2, whose SHA-256 is ${tested_checksum[$version]}"
    { cp -- "$1" "$kept.$$" && mv "$kept.$$" "$kept"; } || fail "cannot copy $1 to $(mip_cache)"
  fi
  echo "$version"
}

# Takes a version, its checksum and a URL. Nothing else ever has the name of a kept source.
download_source() {
  local kept
  kept=$(kept_source "$1")
  say "downloading $3"
  if fetch --output "$kept.$$" "$3" && has_checksum "$kept.$$" "$2"; then
    mv "$kept.$$" "$kept"
  else
    rm -f -- "$kept.$$"
    return 1
  fi
}

# Takes a major version. Prints the version, checksum and URL of the latest source that Debian lists.
debian_source() {
  local archive=${debian_archive[$1]}
  fetch "$archive/dists/${debian_suite[$1]}/main/source/Sources.xz" | xz --decompress |
    awk -v package="postgresql-$1" -v archive="$archive" '
      $1 == "Package:" { is_wanted = $2 == package; file = "" }
      is_wanted && length($1) == 64 && $3 ~ /_[0-9]+\.[0-9]+\.orig\.tar\.bz2$/ { checksum = $1; file = $3 }
      file && $1 == "Directory:" {
        version = file; sub(/.*_/, "", version); sub(/\.orig.*/, "", version)
        print version, checksum, archive "/" $2 "/" file
      }' | sort --version-sort | tail -n 1
}

latest_kept_version() {
  find "$(mip_cache)" -maxdepth 1 -name "postgresql-$1.*.tar.bz2" | sed -E 's/.*postgresql-(.*)\.tar\.bz2/\1/' |
    sort --version-sort | tail -n 1
}

# Takes a major version. Prints the latest of it in the cache, which is downloaded if it is older than the
# tested one. A mirror drops each minor version for the next, which then serves in its place.
find_source() {
  local major=$1 tested version listed=()
  require_series "$major"
  tested=${tested_version[$major]}
  version=$(latest_kept_version "$major")
  if [[ -z $version || ${version#*.} -lt ${tested#*.} ]]; then
    download_source "$tested" "${tested_checksum[$tested]}" \
      "https://ftp.postgresql.org/pub/source/v$tested/postgresql-$tested.tar.bz2" || {
      read -ra listed < <(debian_source "$major") &&
        download_source "${listed[0]}" "${tested_checksum[${listed[0]}]:-${listed[1]}}" "${listed[2]}"
    } || true
    version=$(latest_kept_version "$major")
  fi
  [[ -n $version ]] ||
    fail "could not download PostgreSQL $major; get postgresql-$tested.tar.bz2 or a later one, and name it with --pg-source or TXCACHE_PG_SOURCE"
  echo "$version"
}

# Takes the user's tarball and the major version that is needed, either of which may be empty. Prints the
# version of the source to use, which is then in the cache.
choose_source() {
  local source=${1:-${TXCACHE_PG_SOURCE:-}} major=$2 version
  (umask 022 && mkdir -p "$(mip_cache)") || fail "cannot create $(mip_cache); set TXCACHE_CACHE to a folder that you can write"
  if [[ -n $source ]]; then
    version=$(keep_source "$source") || exit 1
    [[ ${version%.*} != "${major:-${version%.*}}" ]] || { echo "$version" && return; }
    [[ -z $1 ]] || fail "the data is of PostgreSQL $major, and $source is $version; give a source of $major"
  fi
  find_source "${major:-${TXCACHE_MIP_MAJOR:-18}}"
}

# Takes a folder to fill, and the version of a kept source.
unpack_patched() {
  local patch
  mkdir -p "$1"
  tar -xjf - -C "$1" --strip-components 1 --no-same-owner --no-same-permissions <"$(kept_source "$2")" ||
    fail "cannot unpack $(kept_source "$2"); delete it, and try again"
  for patch in "$root/pg-patches/mip/patches/${2%.*}"/*.patch; do
    patch --quiet --force --strip 1 --fuzz 1 --directory "$1" <"$patch" >&2 ||
      fail "$patch does not apply to PostgreSQL $2. Delete $(kept_source "$2"), and use ${tested_version[${2%.*}]}"
  done
}
