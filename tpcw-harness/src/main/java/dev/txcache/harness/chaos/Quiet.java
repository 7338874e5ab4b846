package dev.txcache.harness.chaos;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import org.slf4j.LoggerFactory;

/** Every fault would be logged by every pool and feed, at length. */
final class Quiet {
  /** Held, since the JDK forgets a logger's level along with the logger. */
  private static final java.util.logging.Logger JDK = java.util.logging.Logger.getLogger("");

  private Quiet() {}

  static void hush() {
    ((Logger) LoggerFactory.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME)).setLevel(Level.OFF);
    JDK.setLevel(java.util.logging.Level.OFF);
  }
}
