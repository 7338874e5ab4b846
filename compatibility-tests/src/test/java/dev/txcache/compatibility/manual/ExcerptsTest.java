package dev.txcache.compatibility.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Every Java example in the manual is an excerpt of the code in a package of this name, which runs.
 */
class ExcerptsTest {
  private static final Pattern EXAMPLE = Pattern.compile("(?s)```java\n(.*?)```");

  private static String squeezed(String code) {
    return code.replaceAll("(?m)^import .*|\\s+", "");
  }

  private static String read(Path folder) throws IOException {
    StringBuilder all = new StringBuilder();
    try (Stream<Path> files = Files.list(folder).filter(Files::isRegularFile)) {
      for (Path file : files.toList()) {
        all.append(Files.readString(file));
      }
    }
    return all.toString();
  }

  @Test
  void theManualsExamplesAreTestedCode() throws IOException {
    String code =
        squeezed(
            read(Path.of("src/test/java/dev/txcache/compatibility/manual"))
                + read(Path.of("../mip-failover/src/test/java/dev/txcache/failover/manual"))
                + read(
                    Path.of(
                        "../txcache-testcontainers/src/test/java/dev/txcache/testcontainers/manual")));
    String manual =
        Files.readString(Cluster.CHECKOUT.resolve("README.md"))
            + read(Cluster.CHECKOUT.resolve("docs"));
    assertThat(EXAMPLE.matcher(manual).results().map(example -> example.group(1)))
        .isNotEmpty()
        .filteredOn(example -> !code.contains(squeezed(example)))
        .isEmpty();
  }
}
