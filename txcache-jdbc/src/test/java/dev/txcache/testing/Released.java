package dev.txcache.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The project as it was first released, whose stored data must keep opening. */
public final class Released {
  private static final String COMMIT = "3044b44";

  private static Path checkout;

  private Released() {}

  /** Returns its files, taken from this clone's history. They last as long as the JVM. */
  public static synchronized Path checkout() {
    if (checkout == null) {
      Path folder = newFolder();
      Runtime.getRuntime().addShutdownHook(new Thread(() -> Commands.run("rm", "-rf", folder)));
      Path archive = folder.resolve("commit.tar");
      Commands.run("git", "-C", Cluster.CHECKOUT, "archive", "--output", archive, COMMIT);
      Commands.run("tar", "-xf", archive, "-C", folder);
      checkout = folder;
    }
    return checkout;
  }

  private static Path newFolder() {
    try {
      return Files.createTempDirectory("txcache-released");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
