package dev.txcache.harness.engine;

/** A progress bar on standard error: redrawn on a terminal, and a few lines in a log. */
public final class Progress {
  private static final int WIDTH = 30;
  private static final boolean IS_TERMINAL = "1".equals(System.getenv("TXCACHE_TERMINAL"));

  private final String title;
  private final long total;
  private long done;
  private int drawn = -1;

  public Progress(String title, long total) {
    this.title = title;
    this.total = total;
    advance(0);
  }

  public void advance(long steps) {
    done += steps;
    int filled = (int) (WIDTH * done / total);
    if (filled > drawn && (IS_TERMINAL || drawn < 0 || filled / 10 > drawn / 10)) {
      drawn = filled;
      System.err.printf(
          "%-18s [%s%s] %3d%%%s",
          title,
          "#".repeat(filled),
          ".".repeat(WIDTH - filled),
          100 * done / total,
          IS_TERMINAL && done < total ? "\r" : "\n");
    }
  }
}
