# The targets are postgres, postgres-mip, server and bookstore. Build from the project's root:
#
#   docker build --file docker/Dockerfile --target postgres .
#
# BASE is a Debian whose packages include PostgreSQL PG_MAJOR and a JDK 17 or later.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS base
COPY docker/install-packages /usr/local/sbin/
# Slim images lack the folder, and some packages will not install without it.
RUN mkdir -p /usr/share/man/man1 && install-packages ca-certificates curl

FROM base AS compiler
RUN install-packages gcc libc6-dev make


# All that the two database images have in common.
FROM base AS database
RUN groupadd --gid 70 postgres \
 && useradd --uid 70 --gid 70 --home-dir /var/lib/postgresql --shell /bin/bash postgres 2>/dev/null \
 && install -d -o postgres -g postgres -m 1777 /var/run/postgresql /var/lib/postgresql \
 && mkdir -p /docker-entrypoint-initdb.d /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
 && install-packages locales \
 && localedef -i en_US -f UTF-8 en_US.UTF-8
COPY docker/start-postgres /usr/local/bin/
ENV LANG=en_US.UTF-8 PGDATA=/var/lib/postgresql/data PGHOST=/var/run/postgresql
VOLUME /var/lib/postgresql
EXPOSE 5432
STOPSIGNAL SIGINT
HEALTHCHECK --interval=5s --timeout=5s --start-period=2m \
  CMD pg_isready --quiet --host 127.0.0.1 --username "${POSTGRES_USER:-postgres}" --dbname postgres
ENTRYPOINT ["start-postgres"]
CMD ["postgres"]

FROM compiler AS extension
ARG PG_MAJOR=15
RUN install-packages postgresql-server-dev-${PG_MAJOR}
COPY pg-patches/txcache /txcache
RUN make -s -j "$(nproc)" -C /txcache PG_CONFIG=/usr/lib/postgresql/${PG_MAJOR}/bin/pg_config DESTDIR=/out install

FROM database AS postgres
ARG PG_MAJOR=15
RUN install-packages postgresql-${PG_MAJOR}
COPY --from=extension /out /
ENV PATH=/usr/lib/postgresql/${PG_MAJOR}/bin:$PATH TXCACHE_EXTENSIONS=txcache
USER 70:70

FROM compiler AS patched
ARG MIP_MAJOR=15
RUN install-packages bzip2 xz-utils patch perl bison flex libreadline-dev libssl-dev zlib1g-dev
COPY launcher/common.sh launcher/mip-source.sh /project/launcher/
COPY pg-patches/mip/patches /project/pg-patches/mip/patches
WORKDIR /source
RUN bash -ec 'root=/project; . $root/launcher/common.sh; . $root/launcher/mip-source.sh; \
      version=$(choose_source "" "$MIP_MAJOR"); unpack_patched /source "$version"' \
 && ./configure --quiet --prefix=/opt/postgresql --without-icu --with-ssl=openssl \
 && make -s -j "$(nproc)" world-bin >/dev/null \
 && make -s install-world-bin >/dev/null
COPY pg-patches /project/pg-patches
RUN for extension in txcache mip; do \
      make -s -j "$(nproc)" -C /project/pg-patches/$extension PG_CONFIG=/opt/postgresql/bin/pg_config install || exit; \
    done

FROM database AS postgres-mip
# By these, whatever the libraries' packages are called in this Debian.
RUN install-packages openssl '?name(^libreadline8)' zlib1g
COPY --from=patched /opt/postgresql /opt/postgresql
ENV PATH=/opt/postgresql/bin:$PATH TXCACHE_EXTENSIONS="txcache mip"
USER 70:70


FROM base AS java
RUN install-packages default-jre-headless \
 && useradd --uid 7411 --user-group --no-create-home --home-dir /var/lib/txcache txcache \
 && install -d -o txcache -g txcache /var/lib/txcache
WORKDIR /var/lib/txcache

FROM java AS jars
RUN install-packages default-jdk-headless unzip
COPY . /project
RUN --mount=type=cache,target=/root/.m2 cd /project \
 && ./mvnw --batch-mode --quiet -DskipTests --projects txcache-server,tpcw-harness --also-make package

FROM java AS server
COPY --from=jars /project/txcache-server/target/txcache-server.jar /opt/txcache/
COPY launcher/server-java.sh /usr/local/bin/
USER 7411:7411
EXPOSE 7411 8411
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m \
  CMD curl --fail --silent --noproxy '*' http://127.0.0.1:8411/health
# A container's port can be reached only if it listens beyond loopback, which takes TXCACHE_SECRET.
ENTRYPOINT ["server-java.sh", "java", "-XX:MaxRAMPercentage=70", "-XX:+ExitOnOutOfMemoryError", \
  "-jar", "/opt/txcache/txcache-server.jar", "--bind", "0.0.0.0"]

FROM java AS bookstore
COPY --from=jars /project/tpcw-harness/target/lib /opt/txcache/lib
COPY --from=jars /project/tpcw-harness/target/tpcw-harness.jar /opt/txcache/
USER 7411:7411
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m \
  CMD curl --fail --silent --noproxy '*' --output /dev/null http://127.0.0.1:8080/shop.css
ENTRYPOINT ["java", "-jar", "/opt/txcache/tpcw-harness.jar", "demo", "--serve", "--bind", "0.0.0.0"]
