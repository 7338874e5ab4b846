# shellcheck shell=bash disable=SC2154  # root is set by the caller
# The release archive: the last commit's files, with
#   programs/     the runnable jars, which the launcher then uses as they are
#   repository/   the libraries, as a Maven repository
# One commit and one JDK always give the same bytes.

libraries=(txcache-core txcache-statement txcache-jdbc mip-failover txcache-spring-boot-starter txcache-testcontainers)

# Takes the repository, an artifact's name, and its POM and jars.
publish() {
  local folder file version
  version=$(project_version)
  folder=$1/dev/txcache/$2/$version
  mkdir -p "$folder"
  cp "$3" "$folder/$2-$version.pom"
  [[ $# -eq 3 ]] || cp "${@:4}" "$folder"
  for file in "$folder"/*; do
    sha1sum <"$file" | cut -d' ' -f1 >"$file.sha1"
  done
}

# Takes the built copy of the project, and the release's folder.
collect() {
  local library
  mkdir -p "$2/programs"
  cp -r "$1"/{txcache-server/target/txcache-server.jar,tpcw-harness/target/{tpcw-harness.jar,lib}} "$2/programs"
  cp -r "$1"/jmh/target/{jmh.jar,lib} "$2/programs"
  publish "$2/repository" txcache-parent "$1/pom.xml"
  publish "$2/repository" txcache-bom "$1/txcache-bom/pom.xml"
  for library in "${libraries[@]}"; do
    publish "$2/repository" "$library" "$1/$library/pom.xml" \
      "$1/$library/target/$library-$(project_version)"{,-sources,-javadoc}.jar
  done
}

release() {
  local name out copy
  [[ ${1:-} != --out=* ]] || set -- --out "${1#*=}" "${@:2}"
  [[ $# -eq 2 && $1 == --out && -n $2 ]] || misuse "release takes --out DIR"
  [[ -e $root/.git ]] || fail "a release is made from a git clone, and $root is none"
  has git || install_packages git git
  [[ -z $(git -C "$root" status --porcelain --untracked-files=no) ]] ||
    say "the release is of the last commit, without the changes since"
  require_jdk
  out=$(readlink -m -- "$2")
  mkdir -p -- "$out" || fail "cannot create $out"
  [[ -w $out ]] || fail "cannot write to $out"
  scratch=$(mktemp -d -t txcache.XXXXXX)
  trap 'rm -rf -- "$scratch"' EXIT
  umask 022
  git -C "$root" archive HEAD >"$scratch/commit.tar"
  mkdir "$scratch/build"
  tar -xf "$scratch/commit.tar" -C "$scratch/build" --no-same-owner --no-same-permissions
  local root=$scratch/build
  name=txcache-$(project_version)
  copy=$scratch/$name
  cp -r "$root" "$copy"

  say "building $name"
  maven --quiet -Prelease -DskipTests --projects '!compatibility-tests' package >&2 || fail "the build failed; see above"
  collect "$root" "$copy"
  tar -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner --mtime="$root/pom.xml" -c "$name" |
    gzip --no-name >"$scratch/$name.tar.gz"
  mv -- "$scratch/$name.tar.gz" "$out"
  (cd "$out" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
  echo "$out/$name.tar.gz"
}
