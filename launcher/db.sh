# shellcheck shell=bash disable=SC2154  # root and pg_bin are set elsewhere
# A private PostgreSQL. All that it owns is in DIR/cluster:
#   data/      the data directory
#   install/   a copy of the server, with links to the rest of its installation, and the extension
#   password, paths.conf, pg-bin, server.log
# One made with --managed has owner-password, and no install/.

db() {
  local action=${1:-} dir='' port='' chosen='' source='' kind=''
  [[ $action == start || $action == stop ]] || misuse "db takes 'start' or 'stop'"
  shift
  while [[ $# -gt 0 ]]; do
    if [[ $action$1 == start--mip || $action$1 == start--managed ]]; then
      [[ -z $kind || $kind == "${1#--}" ]] || misuse "choose --managed or --mip, not both"
      kind=${1#--}
      shift
      continue
    fi
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $action$1 in
      *--dir) dir=${2:-} ;;
      start--port) port=${2:-} ;;
      start--pg-bin) chosen=${2:-} ;;
      start--pg-source) source=${2:-} ;;
      *) misuse "db $action does not take '$1'" ;;
    esac
    [[ -n ${2:-} ]] || misuse "$1 needs a value"
    shift 2
  done
  [[ -n $dir ]] || misuse "db $action needs --dir DIR"
  [[ -z $source || $kind == mip ]] || misuse "--pg-source goes with --mip"

  if [[ $action == stop ]]; then
    db_stop "$dir"
  elif [[ $port =~ ^[1-9][0-9]{3,4}$ ]] && ((port >= 1024 && port <= 65535)); then
    db_start "$dir" "$port" "$chosen" "$kind" "$source"
  else
    misuse "db start needs --port N, from 1024 to 65535"
  fi
}

# PostgreSQL refuses to run as root.
server_user() { if id postgres >/dev/null 2>&1; then echo postgres; else echo nobody; fi; }

as_server() {
  local user
  if is_root; then
    user=$(server_user)
    (cd / && setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups "$@")
  else
    "$@"
  fi
}

is_running() { as_server "$pg_bin/pg_ctl" status -D "$cluster/data" >/dev/null 2>&1; }

# Sets cluster. A folder that the server's user cannot reach (under /root, say) is kept
# in /var/tmp while it runs, behind a link, rather than opening up somebody's home.
place_cluster() {
  local dir=$1 outside
  [[ ! -e $dir/PG_VERSION ]] || fail "$dir is an existing PostgreSQL cluster; choose another --dir"
  [[ ! -e $dir/cluster || -f $dir/cluster/pg-bin ]] ||
    fail "$dir/cluster was not made by txcache; choose another --dir"
  mkdir -p -- "$dir/cluster" || fail "cannot create $dir/cluster"
  [[ -f $dir/cluster/pg-bin ]] || echo "$pg_bin" >"$dir/cluster/pg-bin"

  if [[ ! -L $dir/cluster ]] && ! as_server test -x "$dir"; then
    outside=$(mktemp -d /var/tmp/txcache-db.XXXXXX)
    say "user $(server_user) cannot reach $dir, so the cluster stays in $outside until it stops"
    mv -T -- "$dir/cluster" "$outside"
    ln -s -- "$outside" "$dir/cluster"
  fi
  cluster=$(readlink -f -- "$dir/cluster")
  chmod 700 "$cluster"
}

link_entries() {
  mkdir -p "$2"
  find -H "$1" -mindepth 1 -maxdepth 1 ! -name 'txcache*' ! -name 'mip*' ! -name extension \
    -exec ln -sfn -t "$2" {} +
}

# A server finds its libraries and extensions relative to its own file. So a copy of that
# one file can have the extension while the real installation stays untouched.
install_privately() {
  local install=$cluster/install source=$root/pg-patches/txcache bin lib share
  local definitions=("$source/txcache.control" "$source"/sql/txcache--*.sql)
  bin=$("$pg_bin/pg_config" --bindir)
  lib=$("$pg_bin/pg_config" --pkglibdir)
  share=$("$pg_bin/pg_config" --sharedir)

  rm -rf "$install"
  mkdir -p "$install$bin"
  cp "$pg_bin/postgres" "$pg_bin/pg_config" "$install$bin/"
  link_entries "$lib" "$install$lib"
  link_entries "$share" "$install$share"
  link_entries "$share/extension" "$install$share/extension"
  cp "$(extension_folder txcache)/txcache.so" "$install$lib/"
  cp "${definitions[@]}" "$install$share/extension/"
  : >"$cluster/paths.conf"
  if is_patched "$pg_bin"; then
    make_extension mip
    cp "$(extension_folder mip)/mip.so" "$install$lib/"
    cp "$root/pg-patches/mip/mip.control" "$(extension_folder mip)"/mip--*.sql "$install$share/extension/"
    echo "shared_preload_libraries = 'txcache, mip'" >"$cluster/paths.conf"
  fi
  server=$install$bin/postgres
  [[ $("$install$bin/pg_config" --sharedir) != "$install$share" ]] || return 0

  # Conda's builds have fixed paths. Only PostgreSQL 18 can be told where else extensions are.
  echo "dynamic_library_path = '${install//\'/\'\'}$lib:\$libdir'" >>"$cluster/paths.conf"
  if [[ $(pg_major "$pg_bin") -ge 18 ]]; then
    echo "extension_control_path = '${install//\'/\'\'}$share'" >>"$cluster/paths.conf"
  elif ! (for file in "${definitions[@]}"; do cmp -s "$file" "$share/extension/${file##*/}" || exit 1; done); then
    say "this build reads extensions only from $share/extension; copying the definition files there"
    cp "${definitions[@]}" "$share/extension/" ||
      fail "run this, then try again: sudo cp ${definitions[*]@Q} ${share@Q}/extension/"
  fi
}

new_password() {
  od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >"$1"
  ! is_root || chown "$(server_user):" "$1"
}

# Takes the new data directory.
create_extensions() {
  local log database create='CREATE EXTENSION txcache;'
  ! is_patched "$pg_bin" || create+=' CREATE EXTENSION mip;'
  printf '%s\n' "shared_preload_libraries = 'txcache'" "include '../paths.conf'" >>"$1/postgresql.conf"
  for database in template1 postgres; do
    log=$(echo "$create" | as_server "$server" --single -D "$1" \
      -c exit_on_error=on "$database" 2>&1) || fail "could not create the extension: $log"
  done
}

create_cluster() {
  local kind=$1 log
  new_password "$cluster/password"
  # Made aside and renamed, so that an interrupted attempt leaves no half-made cluster.
  rm -rf "$cluster/new" "$cluster/owner-password"
  log=$(as_server "$pg_bin/initdb" -D "$cluster/new" -U postgres --pwfile "$cluster/password" \
    --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync 2>&1) || fail "initdb failed: $log"
  # Single-user mode would go on with initdb's OIDs, and pg_dump would take the extensions for built in.
  log=$(as_server "$pg_bin/pg_resetwal" --next-oid 16384 "$cluster/new" 2>&1) || fail "pg_resetwal failed: $log"
  cat >>"$cluster/new/postgresql.conf" <<'CONF'

listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_prepared_transactions = 100
max_worker_processes = 16
CONF
  if [[ $kind == managed ]]; then create_owner "$cluster/new"; else create_extensions "$cluster/new"; fi
  mv -T "$cluster/new" "$cluster/data"
}

start_server() {
  local port=$1 kind=$2
  if [[ $kind == managed ]]; then
    server=$pg_bin/postgres
  else
    make_extension txcache
    install_privately
  fi
  ! is_root || chown -hR "$(server_user):" "$cluster"
  [[ -d $cluster/data ]] || create_cluster "$kind"
  echo "$pg_bin" >"$cluster/pg-bin"

  if ! as_server "$pg_bin/pg_ctl" start -w -t 120 -D "$cluster/data" -p "$server" -o "-p $port" \
    -l "$cluster/server.log" >/dev/null 2>&1 </dev/null; then
    tail -n 6 "$cluster/server.log" >&2
    fail "PostgreSQL did not start on port $port, for the reason above"
  fi
}

db_start() {
  local dir port=$2 chosen=$3 kind=${4:-} source=${5:-} running_on
  dir=$(readlink -m -- "$1")
  # pg_ctl and initdb pass paths through a shell.
  [[ $dir != *[\"\$\`\\$'\n']* ]] || fail "--dir must not contain \" \$ \` \\ or a line break"
  if is_managed "$dir"; then
    [[ $kind != mip ]] || fail "$dir was made with --managed; choose another --dir for --mip"
    kind=managed
  elif [[ $kind == managed && -d $dir/cluster/data ]]; then
    fail "$dir was made with the extension; choose another --dir for --managed"
  fi
  [[ -n $chosen ]] || chosen=$(patched_bin_for "$dir" "$kind" "$source") || exit 1
  if [[ -z $chosen && -f $dir/cluster/pg-bin ]]; then
    chosen=$(<"$dir/cluster/pg-bin")
  fi
  if [[ $kind == managed ]]; then require_server "$chosen"; else require_tools "$chosen"; fi
  [[ $kind != mip ]] || is_patched "$pg_bin" || fail "the PostgreSQL in $pg_bin lacks the sibling patches; leave out --pg-bin"
  as_server test -x "$pg_bin/postgres" ||
    fail "user $(server_user), who runs the server, cannot reach $pg_bin; move it or change its permissions"
  [[ $kind != mip ]] || require_made_with_patches "$dir"
  place_cluster "$dir"

  if [[ -f $cluster/data/PG_VERSION && $(<"$cluster/data/PG_VERSION") != "$(pg_major "$pg_bin")" ]]; then
    fail "$dir holds data of PostgreSQL $(<"$cluster/data/PG_VERSION"); give that version's --pg-bin"
  elif is_running; then
    running_on=$(sed -n 4p "$cluster/data/postmaster.pid")
    [[ $running_on == "$port" ]] ||
      fail "$dir is already running on port $running_on; stop it first, or ask for that port"
  else
    start_server "$port" "$kind"
  fi
  [[ -n ${TXCACHE_QUIET:-} ]] || say "PostgreSQL $(pg_major "$pg_bin") is running; its log is $dir/cluster/server.log"
  if [[ $kind == managed ]]; then
    echo "jdbc:postgresql://127.0.0.1:$port/app?user=app&password=$(<"$cluster/owner-password")"
  else
    echo "jdbc:postgresql://127.0.0.1:$port/postgres?user=postgres&password=$(<"$cluster/password")"
  fi
}

db_stop() {
  local dir
  dir=$(readlink -m -- "$1")
  [[ -f $dir/cluster/pg-bin ]] || fail "$dir holds no cluster made by ./txcache db start"
  cluster=$(readlink -f -- "$dir/cluster")
  pg_bin=$(<"$cluster/pg-bin")

  if is_running; then
    # One that was already on its way out may be gone by now.
    as_server "$pg_bin/pg_ctl" stop -w -t 120 -m fast -D "$cluster/data" >/dev/null || ! is_running ||
      fail "PostgreSQL did not stop; see $dir/cluster/server.log"
  fi
  if [[ -L $dir/cluster && $cluster == /var/tmp/txcache-db.* ]]; then
    rm -- "$dir/cluster"
    mv -T -- "$cluster" "$dir/cluster"
  fi
}
