package dev.txcache.failover.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Which source of PostgreSQL the launcher builds. A script in curl's place serves a mirror's files.
 */
class SourceTest {
  @TempDir Path folder;

  @BeforeEach
  void makeMirror() throws IOException {
    Commands.require("bzip2");
    Commands.require("xz");
    Files.writeString(
            Files.createDirectories(folder.resolve("bin")).resolve("curl"),
            """
        #!/bin/bash
        file=$MIRROR/$(basename "${!#}")
        [[ -f $file ]] || exit 22
        [[ ${*: -3:1} == --output ]] || exec cat "$file"
        cp "$file" "${*: -2:1}"
        """)
        .toFile()
        .setExecutable(true);
    launcher(
        "mkdir cache postgresql-18.99 && tar -cjf postgresql-18_18.99.orig.tar.bz2 postgresql-18.99");
  }

  private Commands.Outcome launcher(String script) {
    return Commands.attempt(
        Map.of(
            "MIRROR",
            "" + folder,
            "TXCACHE_CACHE",
            folder + "/cache",
            "PATH",
            folder + "/bin:" + System.getenv("PATH"),
            "root",
            "" + Cluster.CHECKOUT),
        "bash",
        "-euo",
        "pipefail",
        "-c",
        "cd \"$MIRROR\"; source \"$root/launcher/common.sh\"; source \"$root/launcher/mip-source.sh\";"
            + script);
  }

  private void list(String checksum) {
    launcher(
        "printf 'Package: postgresql-18\\nChecksums-Sha256:\\n %s 1 postgresql-18_18.99.orig.tar.bz2\\nDirectory: pool\\n' "
            + checksum
            + " | xz >Sources.xz");
  }

  @Test
  void aLaterMinorServesForOneThatHasLeftItsMirror() {
    assertThat(launcher("find_source 18").output()).contains("could not download PostgreSQL 18");
    list("0".repeat(64));
    assertThat(launcher("find_source 18").output()).contains("could not download PostgreSQL 18");
    assertThat(folder.resolve("cache")).isEmptyDirectory();
    list("$(sha256sum <postgresql-18_18.99.orig.tar.bz2 | cut -c1-64)");
    assertThat(launcher("find_source 18").output().lines()).endsWith("18.99");
    assertThat(launcher("find_source 18").output().lines()).containsExactly("18.99");
  }

  @Test
  void aUsersTarballIsKeptOrRefusedByName() {
    assertThat(
            launcher("keep_source postgresql-18_18.99.orig.tar.bz2; find_source 18")
                .output()
                .lines())
        .containsExactly("18.99", "18.99");
    assertThat(launcher("keep_source bin/curl").output())
        .contains("is not the source of a PostgreSQL release");
    assertThat(
            launcher("mkdir postgresql-17.1; tar -cjf a postgresql-17.1; keep_source a").output())
        .contains("15 and 18, not 17");
    assertThat(
            launcher("mkdir postgresql-18.6; tar -cjf a postgresql-18.6; keep_source a").output())
        .contains("whose SHA-256 is");
  }
}
