# shellcheck shell=bash disable=SC2154  # root and pg_bin are set elsewhere
# Runs the Java programs: the harness, against a throw-away PostgreSQL, the server and the tools.

free_port() {
  local port
  while port=$((20000 + RANDOM % 10000)) && grep -qsi ":$(printf %04X "$port") " /proc/net/tcp; do :; done
  echo "$port"
}

clean_up() {
  trap '' INT TERM HUP
  if [[ -n ${harness_pid:-} ]] && kill "$harness_pid" 2>/dev/null; then
    wait "$harness_pid" || true
  fi
  [[ ! -f $scratch/second/cluster/pg-bin ]] || db_stop "$scratch/second"
  [[ ! -f $scratch/cluster/pg-bin ]] || db_stop "$scratch"
  rm -rf -- "$scratch"
}

run_doctor() {
  [[ $# -eq 1 && $1 != -* ]] || misuse "doctor takes one URL, such as 'jdbc:postgresql://localhost/app?user=app'"
  require_jdk
  build_jar tpcw-harness
  TXCACHE_URL=$1 exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -cp "$root/tpcw-harness/target/tpcw-harness.jar" \
    dev.txcache.internal.doctor.Doctor
}

run_failover() {
  require_jdk
  build_jar tpcw-harness
  exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -cp "$root/tpcw-harness/target/tpcw-harness.jar" \
    dev.txcache.failover.internal.cli.FailoverCommand "$@"
}

run_server() {
  require_jdk
  build_jar txcache-server
  exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:+UseTransparentHugePages \
    -jar "$root/txcache-server/target/txcache-server.jar" "$@"
}

run_harness() {
  local url second_url='' needs=0 terminal=0 harness=("${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx2g -XX:+UseParallelGC
    -jar "$root/tpcw-harness/target/tpcw-harness.jar")
  require_tools ''
  require_jdk
  build_jar tpcw-harness
  # Help and mistakes need no database; 3 asks for one, and 4 for two with the sibling patches.
  "${harness[@]}" --check-arguments "$@" || needs=$?
  case $needs in
    0) return ;;
    3) ;;
    4) require_patched '' ;;
    *) exit 2 ;;
  esac

  scratch=$(mktemp -d -t txcache.XXXXXX)
  chmod 711 "$scratch"
  trap clean_up EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  url=$(db_start "$scratch" "$(free_port)" "$pg_bin")
  [[ $needs -eq 3 ]] || second_url=$(db_start "$scratch/second" "$(free_port)" "$pg_bin")

  [[ ! -t 2 ]] || terminal=1
  # In the background, so that a signal is acted on at once.
  TXCACHE_TERMINAL=$terminal TXCACHE_URL=$url TXCACHE_SECOND_URL=$second_url TXCACHE_LAUNCHER=$root/txcache \
    "${harness[@]}" "$@" &
  harness_pid=$!
  wait "$harness_pid"
  harness_pid=
}
