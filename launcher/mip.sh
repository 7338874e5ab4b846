# shellcheck shell=bash disable=SC2154,SC2034  # root is set by the caller, and pg_bin read by it
# Builds PostgreSQL with the sibling patches.

# shellcheck source=launcher/mip-source.sh
source "$root/launcher/mip-source.sh"

is_patched() { [[ -f $("$1/pg_config" --includedir-server)/access/sibling.h ]]; }

# Takes a major version.
series_checksum() { cat "$root/pg-patches/mip/patches/$1"/*.patch | sha256sum | cut -c1-12; }

# Takes a bin folder, which need not exist any more.
is_our_build() { [[ $1 =~ /postgresql-[0-9]+\.[0-9]+-[0-9a-f]{12}(-assert)?/bin$ ]]; }

# Takes a bin folder and its major version.
has_current_patches() { [[ -f $1/../built && $1 == *-$(series_checksum "$2")* ]]; }

build_patched() {
  local home=$1 version=$2 options=(--without-readline --without-zlib --without-icu)
  [[ $home != *-assert ]] || options+=(--enable-cassert 'CFLAGS=-Og')
  rm -rf -- "$home"
  unpack_patched "$home/source" "$version"
  say "building PostgreSQL $version with the sibling patches in $home; that takes some minutes, once"
  (cd "$home/source" && ./configure --prefix="$home" "${options[@]}" && make -j "$(nproc)" install &&
    make -C contrib/amcheck install && make -C contrib/test_decoding install) >"$home/build.log" 2>&1 ||
    fail "the build failed; see $home/build.log"
  # The assertion-enabled build keeps its tree, for PostgreSQL's own tests.
  [[ $home == *-assert ]] || rm -rf -- "$home/source"
  touch "$home/built"
}

require_build_tools() {
  local tool
  for tool in cc make patch bzip2 xz curl perl bison flex; do
    has "$tool" || install_packages 'gcc libc6-dev make patch bzip2 xz-utils curl ca-certificates perl bison flex' \
      'gcc make patch bzip2 xz curl perl bison flex'
  done
  [[ $(mip_cache) != *[[:space:]]* ]] ||
    fail "PostgreSQL cannot be built in $(mip_cache); set TXCACHE_CACHE to a path without spaces"
}

# Sets pg_bin, building first if these patches have not been. Takes what choose_source does.
# With TXCACHE_PG_ASSERTIONS set, the build checks assertions.
require_patched() {
  local version home
  require_build_tools
  version=$(choose_source "$1" "${2:-}") || exit 1
  home=$(mip_cache)/postgresql-$version-$(series_checksum "${version%.*}")${TXCACHE_PG_ASSERTIONS:+-assert}
  pg_bin=$home/bin
  [[ ! -f $home/built ]] || return 0
  (
    umask 022
    flock 9
    [[ -f $home/built ]] || build_patched "$home" "$version"
  ) 9>"$home.lock" || exit 1
}

# Takes a folder, which may have no cluster yet.
require_made_with_patches() {
  local last
  [[ -d $1/cluster/data ]] || return 0
  last=$(<"$1/cluster/pg-bin")
  is_our_build "$last" || is_patched "$last" ||
    fail "$1 was made without the sibling patches; choose another --dir for --mip"
}

# Prints the bin folder for a cluster with siblings, or nothing for any other. Takes its folder, whether
# --mip was given, and the user's tarball. It keeps its major version, and its build until the patches change.
patched_bin_for() {
  local cluster=$1/cluster kind=$2 source=$3 last='' major=''
  [[ ! -f $cluster/data/PG_VERSION ]] || { major=$(<"$cluster/data/PG_VERSION") && last=$(<"$cluster/pg-bin"); }
  if is_our_build "$last"; then
    [[ -n $source ]] || ! has_current_patches "$last" "$major" || { echo "$last" && return; }
  elif [[ $kind != mip ]]; then
    return
  fi
  require_made_with_patches "$1"
  require_patched "$source" "$major"
  echo "$pg_bin"
}
