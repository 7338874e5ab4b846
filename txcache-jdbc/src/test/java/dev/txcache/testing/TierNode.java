package dev.txcache.testing;

/** One process of a shared tier, on a port that it keeps across restarts. */
public abstract class TierNode implements AutoCloseable {
  public final int port = Cluster.freePort();
  private Daemon daemon;

  protected abstract Daemon launch();

  /** Returns how many entries have been written to it since it started. */
  public abstract long writes();

  public Daemon daemon() {
    return daemon;
  }

  /** Kills it first, if it is running. */
  public void start() {
    stop();
    daemon = launch();
  }

  public String address() {
    return "127.0.0.1:" + port;
  }

  private void stop() {
    if (daemon != null) {
      daemon.close();
      daemon = null;
    }
  }

  @Override
  public void close() {
    stop();
  }
}
