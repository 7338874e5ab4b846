package dev.txcache.server.internal.net;

import io.netty.util.internal.PlatformDependent;

/**
 * The bound on all the server's buffers, and how its threads divide it.
 *
 * @param threads of the cache port
 */
public record BufferLimits(long totalBytes, int threads) {
  static final long HTTP_BYTES = 2 << 20;

  private static final long USUAL_BYTES = 64 << 20;

  /** Enough for the largest request and its reply. */
  private static final long MIN_BYTES_PER_THREAD = 4 << 20;

  /** Netty's pool needs room beyond what is in use. */
  private static final int DIRECT_MEMORY_PER_BYTE = 4;

  /** Returns how many threads this JVM's direct memory is enough for. */
  public static int maxThreads() {
    return (int) Math.min((available() - HTTP_BYTES) / MIN_BYTES_PER_THREAD, Integer.MAX_VALUE);
  }

  public static BufferLimits of(int threads) {
    long least = HTTP_BYTES + threads * MIN_BYTES_PER_THREAD;
    if (least > available()) {
      throw new IllegalArgumentException(
          "The buffers of %d threads need %d MB of direct memory, and this JVM allows %d MB. Lower --threads, or raise -XX:MaxDirectMemorySize, which by default is the size of the heap."
              .formatted(
                  threads,
                  (least * DIRECT_MEMORY_PER_BYTE) >> 20,
                  PlatformDependent.maxDirectMemory() >> 20));
    }
    return new BufferLimits(Math.min(Math.max(USUAL_BYTES, 2 * least), available()), threads);
  }

  long bytesPerThread() {
    return (totalBytes - HTTP_BYTES) / threads;
  }

  private static long available() {
    return PlatformDependent.maxDirectMemory() / DIRECT_MEMORY_PER_BYTE;
  }
}
