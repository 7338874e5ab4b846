package dev.txcache.compatibility.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.reason.Reason;
import dev.txcache.testing.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * The manual's table of reasons is made from the enum. After a change, copy the page that this
 * writes.
 */
class ReasonsTest {
  @Test
  void theTableHasEveryReasonWithItsFix() throws IOException {
    StringBuilder table = new StringBuilder("| Code | Because it | Do this |\n|---|---|---|\n");
    for (Reason reason : Reason.values()) {
      String row = "| `%s` | %s | %s |\n".formatted(reason.code(), reason.message(), reason.fix());
      table.append(row.replace("<", "&lt;"));
    }
    String page = Files.readString(Cluster.CHECKOUT.resolve("docs/troubleshooting.md"));
    int from = page.indexOf("<!-- reasons -->\n") + "<!-- reasons -->\n".length();
    String current =
        page.substring(0, from)
            + "\n"
            + table
            + "\n"
            + page.substring(page.indexOf("<!-- /reasons -->"));
    Files.writeString(Path.of("target/troubleshooting.md"), current);
    assertThat(page)
        .as("docs/troubleshooting.md, against target/troubleshooting.md")
        .isEqualTo(current);
  }
}
