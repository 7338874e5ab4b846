package dev.txcache.internal.bytes;

/** Thrown when bytes from another process or a file do not follow their format. */
public final class MalformedException extends RuntimeException {
  public MalformedException(String problem) {
    super(problem, null, false, false);
  }
}
