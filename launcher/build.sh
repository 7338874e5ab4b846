# shellcheck shell=bash disable=SC2154  # root and pg_bin are set by the caller
# Builds the extensions and the Java modules.

# Takes an extension's name. Each PostgreSQL gets a build folder of its own.
extension_folder() {
  echo "$root/pg-patches/$1/target/$({ echo "$pg_bin" && "$pg_bin/pg_config" --version; } | cksum | cut -d' ' -f1)"
}

# Takes an extension's name, and then arguments for make.
make_extension() {
  local folder
  folder=$(extension_folder "$1")
  shift
  [[ $pg_bin != *-assert/bin ]] || set -- CRASH_POINTS=1 "$@"
  mkdir -p "$folder" || fail "cannot write to $root, where the extension is built; run a copy that is your own"
  # Relative, because make cannot handle a space in a source path.
  flock "$folder" make --no-print-directory -s -j "$(nproc)" -C "$folder" -f ../../Makefile \
    PG_CONFIG="$pg_bin/pg_config" "$@" >&2 || fail "the extension did not build; see above"
}

maven() { (cd "$root" && ./mvnw --batch-mode --no-transfer-progress "$@"); }

project_version() { sed -nE 's|^  <version>(.*)</version>$|\1|p' "$root/pom.xml"; }

# Sets jar to a module's runnable jar: that of a release, or else one that is newer than every source.
require_jar() {
  require_jdk
  jar=$root/programs/$1.jar
  [[ ! -f $jar ]] || return 0
  jar=$root/$1/target/$1.jar
  if [[ -f $jar && ($1 == txcache-server || -d ${jar%/*}/lib) &&
    -z $(find "$root"/pom.xml "$root"/*/pom.xml "$root"/*/src/main "$root"/pg-patches/mip/sql -newer "$jar" -print -quit) ]]; then
    return
  fi
  say "building; the first time, this downloads Maven and the libraries"
  maven --quiet -DskipTests --projects "$1" --also-make package >&2 ||
    fail "the build failed; see above"
  touch "$jar"
}
