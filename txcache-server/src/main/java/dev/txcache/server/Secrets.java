package dev.txcache.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads the shared secret, which is never an argument, since any user can list those. */
final class Secrets {
  private static final int MIN_LENGTH = 16;
  private static final int MAX_BYTES = 1024;

  private Secrets() {}

  /** Returns that of the file, or else of the environment, or else an empty one. */
  static String read(@Nullable Path file) {
    String secret = System.getenv("TXCACHE_SECRET");
    if (file != null) {
      try (InputStream in = Files.newInputStream(file)) {
        secret = new String(in.readNBytes(MAX_BYTES + 1), UTF_8);
      } catch (IOException e) {
        throw new IllegalArgumentException("Cannot read --secret-file: " + e, e);
      }
    }
    if (secret != null
        && (secret.strip().length() < MIN_LENGTH || secret.getBytes(UTF_8).length > MAX_BYTES)) {
      throw new IllegalArgumentException(
          "The secret must have from %d to %d bytes. Make one with: openssl rand -hex 32"
              .formatted(MIN_LENGTH, MAX_BYTES));
    }
    return secret == null ? "" : secret.strip();
  }
}
