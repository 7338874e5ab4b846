# shellcheck shell=bash disable=SC2154  # root is set by the caller
# The images, and the tests that run them.
#
# TXCACHE_ENGINE names a program that stands in for Docker: `build ARG...` builds an image, and
# `run COMMAND...` runs a command with Docker's API in its reach.

all_images=(postgres postgres-mip server bookstore)

has_engine() { [[ -n ${TXCACHE_ENGINE:-} ]] || { has docker && timeout 20 docker info >/dev/null 2>&1; }; }

build_images() {
  local image tag options=()
  [[ $# -gt 0 ]] || set -- "${all_images[@]}"
  for image; do
    [[ $image != *' '* && " ${all_images[*]} " == *" $image "* ]] || misuse "there is no image '$image'; choose from ${all_images[*]}"
  done
  has_engine || fail "no container engine answers. Start Docker, or set DOCKER_HOST"
  [[ -z ${TXCACHE_BASE:-} ]] || options+=(--build-arg "BASE=$TXCACHE_BASE")
  [[ -z ${TXCACHE_PG_MAJOR:-} ]] || options+=(--build-arg "PG_MAJOR=$TXCACHE_PG_MAJOR")
  [[ -z ${TXCACHE_MIP_MAJOR:-} ]] || options+=(--build-arg "MIP_MAJOR=$TXCACHE_MIP_MAJOR")
  for image; do
    tag=localhost/txcache/$image:$(project_version)
    say "building $tag"
    "${TXCACHE_ENGINE:-docker}" build --file "$root/docker/Dockerfile" --target "$image" --tag "$tag" \
      "${options[@]}" "$root" >&2 || fail "$tag did not build; see above"
    echo "$tag"
  done
}

# Takes the tests to run, and then arguments for Maven. The images must have been built.
run_container_tests() {
  (cd "$root" && ${TXCACHE_ENGINE:+"$TXCACHE_ENGINE" run} ./mvnw --batch-mode --no-transfer-progress verify \
    --projects txcache-testcontainers --also-make -DskipTests=false -Dtest="$1" "${@:2}")
}
