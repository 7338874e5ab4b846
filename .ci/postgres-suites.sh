# shellcheck shell=bash disable=SC2154  # pg_bin is set by require_patched
# PostgreSQL's own tests, on the patched server.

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
CREATE FUNCTION pg_temp.feed(int, bigint, bigint, bigint, bigint) RETURNS bytea AS '$1/txcache', 'txcache_feed' LANGUAGE C STRICT;
SELECT 'pin', substr(pg_temp.feed(5, 1, 0, 0, 0), 11, 8) \watch 0.02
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

# Runs PostgreSQL's regression, isolation and amcheck suites on the patched server, with both extensions loaded.
# TXCACHE_MIP_MAJOR=15 chooses that version.
run_postgres_suites() {
  local tests amcheck out status=0 names=() server
  TXCACHE_PG_ASSERTIONS=1 require_patched ''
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
  server=(--port "$suite_port" --bindir "$pg_bin" --temp-config "$out/conf")
  subscribe "$out" &
  as_server "$tests/regress/pg_regress" "${server[@]}" --temp-instance "$out/one" \
    --outputdir "$out/regress" --inputdir "$tests/regress" --dlpath "$tests/regress" \
    --schedule "$tests/regress/parallel_schedule" || status=1
  end_subscriber "$out" || status=1
  as_server "$tests/isolation/pg_isolation_regress" "${server[@]}" --temp-instance "$out/two" \
    --outputdir "$out/isolation" --inputdir "$tests/isolation" --schedule "$tests/isolation/isolation_schedule" || status=1
  amcheck=$tests/../../contrib/amcheck
  read -ra names < <(sed -n 's/^REGRESS = //p' "$amcheck/Makefile")
  as_server "$tests/regress/pg_regress" "${server[@]}" --temp-instance "$out/three" \
    --outputdir "$out/amcheck" --inputdir "$amcheck" "${names[@]}" || status=1
  [[ $status -eq 0 ]] || fail "PostgreSQL's own tests fail on the patched server; see $out"
  rm -rf -- "$out"
}
