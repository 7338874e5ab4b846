package dev.txcache.harness.engine;

import com.sun.jna.Library;
import com.sun.jna.Native;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Keeps a folder's files out of the kernel's page cache, by dropping them from it again and again.
 */
public final class ColdFiles implements AutoCloseable {
  public static final Duration PERIOD = Duration.ofMillis(20);

  private static final int READ_ONLY = 0;
  private static final int DONT_NEED = 4;

  /** The part of the C library that it needs. */
  public interface Posix extends Library {
    int open(String path, int flags);

    int posix_fadvise(int file, long offset, long length, int advice);

    int close(int file);
  }

  private final Posix posix = Native.load("c", Posix.class);
  private final int[] files;
  private final Thread dropper = new Thread(this::drop, "cold-files");
  private volatile boolean isClosed;

  /**
   * Files of under a megabyte are left alone: they are the catalogs, and stay in the buffer pool.
   */
  public ColdFiles(Path folder) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      files =
          all.filter(file -> file.toFile().length() >= 1 << 20)
              .mapToInt(file -> posix.open(file.toString(), READ_ONLY))
              .toArray();
    }
    if (Arrays.stream(files).anyMatch(file -> file < 0)) {
      throw new IOException("Cannot open the files in " + folder);
    }
    dropper.setDaemon(true);
    dropper.start();
  }

  private void drop() {
    while (!isClosed) {
      Arrays.stream(files).forEach(file -> posix.posix_fadvise(file, 0, 0, DONT_NEED));
      LockSupport.parkNanos(PERIOD.toNanos());
    }
    Arrays.stream(files).forEach(posix::close);
  }

  @Override
  public void close() {
    isClosed = true;
  }
}
