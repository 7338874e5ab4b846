# shellcheck shell=bash disable=SC2154  # root and pg_bin are set elsewhere
# The linters and the tests.

lint_scripts() {
  has shellcheck || install_packages shellcheck ShellCheck
  (cd "$root" && shellcheck --external-sources txcache launcher/*.sh docker/{install-packages,start-postgres} \
    .ci/{run,*.sh,check-*,podman}) || fail "shellcheck has found the problems above"
}

# What can be checked without Maven or the patched server.
check_scripts_and_extension() {
  require_tools ''
  lint_scripts
  make_extension txcache --always-make COPT=-Werror
  export TXCACHE_PG_BIN=$pg_bin
}

# Takes arguments for Maven.
test_quickly() {
  check_scripts_and_extension
  maven -Plint verify "$@"
}

# Takes arguments for Maven.
test_all_without_containers() {
  local major
  check_scripts_and_extension
  for major in 15 18; do
    TXCACHE_PG_ASSERTIONS=1 require_patched '' "$major"
    make_extension mip --always-make COPT=-Werror
  done
  maven -Plint,all verify "$@"
}

test_containers() {
  build_images >/dev/null
  run_container_tests 'dev.txcache.testcontainers.**.*Test'
}

test_all() {
  if [[ $# -gt 0 ]]; then
    test_all_without_containers "$@"
    say "skipped the container tests, since only some tests were asked for"
  elif has_engine; then
    # The layers are built in the time that the other tests spend waiting. An error shows again below.
    nice -n 19 "$root/txcache" images >/dev/null 2>&1 &
    test_all_without_containers
    wait
    test_containers
  else
    [[ -z ${CI:-} ]] || fail "CI skips no test, and no container engine answers. Start Docker, or set DOCKER_HOST"
    test_all_without_containers
    say "all passed, but skipped the container tests, since no container engine answers"
  fi
}

run_tests() {
  [[ ! -d $root/programs ]] || fail "this is a release, whose programs are built already. Run the tests in a clone"
  require_jdk
  case ${1:-} in
    --all) test_all "${@:2}" ;;
    --containers)
      [[ $# -eq 1 ]] || misuse "test --containers takes nothing more"
      test_containers
      ;;
    *)
      [[ " $* " != *' --all '* ]] || misuse "put --all before the arguments for Maven"
      test_quickly "$@"
      say "the quick suite has passed; ./txcache test --all adds the slow tests"
      ;;
  esac
}
