# shellcheck shell=bash disable=SC2154,SC2034  # root is set by the caller, and pg_bin read by it
# PostgreSQL with the sibling patches: its source and its build.

mip_version=15.18
mip_checksum=11df0df97fe3ea4ba9a791faaf39cee1d2fe571e78885b5b55d8517d27c323b4

is_patched() { [[ -f $("$1/pg_config" --includedir-server)/access/sibling.h ]]; }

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

is_mip_source() { [[ -f $1 && $(sha256sum <"$1") == "$mip_checksum  -" ]]; }

# Prints the path of the tarball: the one given, or else Debian's copy or upstream's.
mip_source() {
  local given=${1:-${TXCACHE_PG_SOURCE:-}} kept url
  kept=$(mip_cache)/postgresql-$mip_version.tar.bz2
  if [[ -n $given ]]; then
    is_mip_source "$given" || fail "$given is not postgresql-$mip_version.tar.bz2, whose SHA-256 is $mip_checksum"
    readlink -f -- "$given"
    return
  fi
  mkdir -p "${kept%/*}"
  for url in "http://deb.debian.org/debian/pool/main/p/postgresql-15/postgresql-15_$mip_version.orig.tar.bz2" \
    "https://ftp.postgresql.org/pub/source/v$mip_version/postgresql-$mip_version.tar.bz2"; do
    ! is_mip_source "$kept" || break
    say "downloading $url"
    curl --fail --silent --show-error --location --connect-timeout 20 --max-time 900 --output "$kept" "$url" || true
  done
  is_mip_source "$kept" ||
    fail "could not download the source with the right checksum; get postgresql-$mip_version.tar.bz2, and name it with --pg-source"
  echo "$kept"
}

# Takes a folder to fill with the patched source, and the user's tarball, if any.
unpack_patched() {
  local source patch
  source=$(mip_source "${2:-}") || exit 1
  mkdir -p "$1"
  tar -xjf "$source" -C "$1" --strip-components 1 --no-same-owner --no-same-permissions || fail "cannot unpack $source"
  for patch in "$root"/pg-patches/mip/patches/*.patch; do
    patch --quiet --strip 1 --fuzz 0 --directory "$1" <"$patch" >&2 || fail "$patch does not apply"
  done
}

build_patched() {
  local home=$1 options=(--without-readline --without-zlib)
  [[ $home != *-assert ]] || options+=(--enable-cassert 'CFLAGS=-Og -g')
  rm -rf -- "$home"
  unpack_patched "$home/source" "$2"
  say "building PostgreSQL $mip_version with the sibling patches in $home; that takes some minutes, once"
  (cd "$home/source" && ./configure --prefix="$home" "${options[@]}" && make -j "$(nproc)" install &&
    make -C contrib/amcheck install && make -C contrib/test_decoding install) >"$home/build.log" 2>&1 ||
    fail "the build failed; see $home/build.log"
  # The assertion-enabled build keeps its tree, for PostgreSQL's own tests.
  [[ $home == *-assert ]] || rm -rf -- "$home/source"
  touch "$home/built"
}

# Sets pg_bin, building first if these patches have not been. Takes the user's tarball, if any.
# With TXCACHE_PG_ASSERTIONS set, the build checks assertions and is slower.
require_patched() {
  local home tool
  home=$(mip_cache)/postgresql-$mip_version-$(cat "$root"/pg-patches/mip/patches/*.patch | sha256sum | cut -c1-12)
  home+=${TXCACHE_PG_ASSERTIONS:+-assert}
  pg_bin=$home/bin
  [[ ! -f $home/built ]] || return 0
  [[ $home != *[[:space:]]* ]] || fail "PostgreSQL cannot be built in $home; set TXCACHE_CACHE to a path without spaces"
  for tool in cc make patch bzip2 curl perl; do
    has "$tool" || install_packages 'gcc libc6-dev make patch bzip2 curl ca-certificates perl' 'gcc make patch bzip2 curl perl'
  done
  (umask 022 && mkdir -p "$(mip_cache)") || fail "cannot create $(mip_cache); set TXCACHE_CACHE to a folder that you can write"
  (
    umask 022
    flock 9
    [[ ! -f $home/built ]] || exit 0
    build_patched "$home" "$1"
  ) 9>"$(mip_cache)/lock" || exit 1
}
