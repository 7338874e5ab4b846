package dev.txcache.compatibility.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Every link within the manual leads to a file, and to one of its headings if it names one. */
class LinksTest {
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");

  private static Stream<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line ->
                line.toLowerCase(Locale.ROOT).replaceAll("^#+ |[^\\w -]", "").replace(' ', '-'));
  }

  @Test
  void noLinkIsDeadAndTheReadmeListsEveryPage() throws IOException {
    Path readme = Cluster.CHECKOUT.resolve("README.md");
    List<Path> pages =
        new ArrayList<>(List.of(readme, Cluster.CHECKOUT.resolve("CONTRIBUTING.md")));
    try (DirectoryStream<Path> docs =
        Files.newDirectoryStream(Cluster.CHECKOUT.resolve("docs"), "*.md")) {
      for (Path page : docs) {
        assertThat(Files.readString(readme)).contains("](docs/" + page.getFileName() + ") |");
        pages.add(page);
      }
    }
    Stream.of(
            "pg-patches/txcache/PROTOCOL.md",
            "pg-patches/mip/PROTOCOL.md",
            "txcache-server/PROTOCOL.md",
            "tpcw-harness/RESULTS.md")
        .map(Cluster.CHECKOUT::resolve)
        .forEach(pages::add);
    for (Path page : pages) {
      for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        assertThat(target).as("a link in " + page).exists();
        if (link.group(2) != null) {
          assertThat(anchors(target)).as(link.group() + " in " + page).contains(link.group(2));
        }
      }
    }
  }
}
