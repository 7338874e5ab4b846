package dev.txcache.internal.bytes;

/** Bytes from elsewhere are not what their format says. */
public final class MalformedException extends RuntimeException {
  public MalformedException(String problem) {
    super(problem, null, false, false);
  }
}
