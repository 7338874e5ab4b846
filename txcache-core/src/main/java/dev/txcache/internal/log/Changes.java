package dev.txcache.internal.log;

/** All changes at the pins from {@link #from}, exclusive, to {@link #through}, inclusive. */
public final class Changes {
  /** The tag of a change that matches every read. */
  public static final long EVERYTHING = 0;

  private final long from;
  private final long through;
  private final long[] triples;

  /** Takes ownership of the triples of pin, tag and mask, which are in order of pin. */
  public Changes(long from, long through, long[] triples) {
    this.from = from;
    this.through = through;
    this.triples = triples;
  }

  public long from() {
    return from;
  }

  public long through() {
    return through;
  }

  public int size() {
    return triples.length / 3;
  }

  public long pin(int index) {
    return triples[3 * index];
  }

  public long tag(int index) {
    return triples[3 * index + 1];
  }

  public long mask(int index) {
    return triples[3 * index + 2];
  }
}
