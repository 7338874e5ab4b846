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
  mkdir -p "$folder" || fail "cannot write to the checkout, where the extension is built"
  # Relative, because make cannot handle a space in a source path.
  flock "$folder" make --no-print-directory -s -j "$(nproc)" -C "$folder" -f ../../Makefile \
    PG_CONFIG="$pg_bin/pg_config" "$@" >&2 || fail "the extension did not build; see above"
}

maven() { (cd "$root" && ./mvnw --batch-mode --no-transfer-progress "$@"); }

# Builds a module's runnable jar, unless it is newer than every source.
build_jar() {
  local jar=$root/$1/target/$1.jar
  if [[ -f $jar && ($1 == txcache-server || -d ${jar%/*}/lib) &&
    -z $(find "$root"/pom.xml "$root"/*/pom.xml "$root"/*/src/main "$root"/pg-patches/mip/sql -newer "$jar" -print -quit) ]]; then
    return
  fi
  say "building; the first time, this downloads Maven and the libraries"
  maven --quiet -DskipTests --projects "$1" --also-make package >&2 ||
    fail "the build failed; see above"
  touch "$jar"
}

run_tests() {
  require_tools ''
  require_jdk
  has shellcheck || install_packages shellcheck ShellCheck
  (cd "$root" && shellcheck --external-sources txcache launcher/*.sh .ci/run) ||
    fail "shellcheck has found the problems above"
  make_extension txcache --always-make COPT=-Werror
  export TXCACHE_PG_BIN=$pg_bin
  TXCACHE_PG_ASSERTIONS=1 require_patched ''
  make_extension mip --always-make COPT=-Werror
  maven -Plint verify "$@"
}
