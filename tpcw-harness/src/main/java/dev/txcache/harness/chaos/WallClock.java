package dev.txcache.harness.chaos;

import dev.txcache.harness.engine.Child;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.springframework.core.io.ClassPathResource;

/** The wall clock of the processes that are started with its environment. */
final class WallClock {
  private final Path library;
  private final Path offset;

  WallClock(Path folder, String name) throws IOException {
    library = folder.resolve("wall_clock.so");
    offset = Files.write(folder.resolve(name + ".clock"), new byte[Long.BYTES]);
    if (!Files.exists(library)) {
      Path source =
          Files.write(
              folder.resolve("wall_clock.c"),
              new ClassPathResource("wall_clock.c", WallClock.class).getContentAsByteArray());
      new Child(
              "cc",
              "-shared",
              "-fPIC",
              "-O2",
              "-Wall",
              "-Werror",
              "-o",
              library.toString(),
              source.toString(),
              "-ldl")
          .finish();
    }
    // The database may run as another user.
    for (Path path : List.of(folder, library, offset)) {
      Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
  }

  Map<String, String> environment() {
    return Map.of("LD_PRELOAD", library.toString(), "CHAOS_CLOCK", offset.toString());
  }

  void setAhead(Duration by) throws IOException {
    Files.write(
        offset,
        ByteBuffer.allocate(Long.BYTES)
            .order(ByteOrder.nativeOrder())
            .putLong(by.toSeconds())
            .array(),
        StandardOpenOption.WRITE);
  }
}
