package dev.txcache.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.tier.TypedText;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads the shared secret, which is never an argument, since any user can list those. */
final class Secrets {
  private static final int MIN_LENGTH = 16;
  private static final int MAX_BYTES = 1024;

  private Secrets() {}

  /** Returns that of the file, or else of the environment, or else an empty one. */
  static String read(@Nullable Path file) {
    String typed =
        file == null ? System.getenv("TXCACHE_SECRET") : TypedText.read("--secret-file", file);
    if (typed == null) {
      return "";
    }
    String secret = TypedText.secret(file == null ? "TXCACHE_SECRET" : "--secret-file", typed);
    if (secret.length() < MIN_LENGTH || secret.getBytes(UTF_8).length > MAX_BYTES) {
      throw new IllegalArgumentException(
          "The secret must have from %d to %d bytes. Make one with: openssl rand -hex 32"
              .formatted(MIN_LENGTH, MAX_BYTES));
    }
    return secret;
  }
}
