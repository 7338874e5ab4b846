# shellcheck shell=bash disable=SC2154  # root is set by the caller
# PostgreSQL with the sibling patches: its source, its build, and PostgreSQL's own tests on it.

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

build_patched() {
  local home=$1 source=$2 options=(--without-readline --without-zlib) patch
  [[ $home != *-assert ]] || options+=(--enable-cassert 'CFLAGS=-Og -g')
  say "building PostgreSQL $mip_version with the sibling patches in $home; that takes some minutes, once"
  rm -rf -- "$home"
  mkdir -p "$home/source"
  tar -xjf "$source" -C "$home/source" --strip-components 1 --no-same-owner --no-same-permissions
  for patch in "$root"/pg-patches/mip/patches/*.patch; do
    patch --quiet --strip 1 --fuzz 0 --directory "$home/source" <"$patch" >&2 || fail "$patch does not apply"
  done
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
  local home tool source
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
    source=$(mip_source "$1") || exit 1
    build_patched "$home" "$source"
  ) 9>"$(mip_cache)/lock" || exit 1
}

# It only names a socket, in a folder of the suites' own.
suite_port=5432

# Takes that folder. Polls the feed as a client does, until the regression suite ends. It begins after the
# suite's set-up, whose VACUUM must meet no other snapshot, and its function is temporary, because the
# suite looks through the catalogs.
subscribe() {
  while [[ ! -f $1/ended && -d /proc/$$ ]]; do
    [[ ! -f $1/regress/results/boolean.out ]] ||
      as_server "$pg_bin/psql" --host "$1/sockets" --port "$suite_port" --dbname regression --no-psqlrc --quiet \
        --tuples-only >>"$1/polls" 2>/dev/null <<SQL || true
CREATE FUNCTION pg_temp.feed(bigint, bigint, bigint, bigint) RETURNS bytea AS '$1/txcache', 'txcache_feed' LANGUAGE C STRICT;
SELECT 'pin', substr(pg_temp.feed(1, 0, 0, 0), 11, 8) \watch 0.02
SQL
    sleep 0.2
  done
}

end_subscriber() {
  local pins
  touch "$1/ended"
  wait
  pins=$(sort -u "$1/polls" | grep -c pin)
  say "the subscriber saw $pins pins"
  ((pins >= 100))
}

# Runs PostgreSQL's regression and isolation suites on the patched server, with both extensions loaded.
run_postgres_suites() {
  local TXCACHE_PG_ASSERTIONS=1 tests out status=0
  require_patched ''
  tests=${pg_bin%/bin}/source/src/test
  make --silent -C "$tests/isolation" >&2
  out=$(mktemp -d -t txcache.XXXXXX)
  chmod 755 "$out"
  make_extension mip
  make_extension txcache
  cp "$(extension_folder mip)/mip.so" "$(extension_folder txcache)/txcache.so" "$out/"
  echo "shared_preload_libraries = '$out/txcache, $out/mip'" >"$out/conf"
  # The suites' servers trust whoever reaches their socket.
  mkdir -m 700 "$out/sockets"
  export PG_REGRESS_SOCK_DIR=$out/sockets
  ! is_root || chown -R "$(server_user):" "$out"
  subscribe "$out" &
  as_server "$tests/regress/pg_regress" --port "$suite_port" --bindir "$pg_bin" --temp-config "$out/conf" --temp-instance "$out/one" \
    --outputdir "$out/regress" --inputdir "$tests/regress" --dlpath "$tests/regress" \
    --schedule "$tests/regress/parallel_schedule" || status=1
  end_subscriber "$out" || status=1
  as_server "$tests/isolation/pg_isolation_regress" --port "$suite_port" --bindir "$pg_bin" --temp-config "$out/conf" --temp-instance "$out/two" \
    --outputdir "$out/isolation" --inputdir "$tests/isolation" --schedule "$tests/isolation/isolation_schedule" || status=1
  [[ $status -eq 0 ]] || fail "PostgreSQL's own tests fail on the patched server; see $out"
  rm -rf -- "$out"
}
