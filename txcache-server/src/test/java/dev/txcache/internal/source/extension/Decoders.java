package dev.txcache.internal.source.extension;

import dev.txcache.internal.source.PinSource;

/** Lets the fuzzer at this package's decoders. Null is a refusal. */
public final class Decoders {
  private Decoders() {}

  public static PinSource.Poll feed(byte[] reply) {
    try {
      return Replies.ofFeed(reply);
    } catch (PinSource.UnavailableException e) {
      return null;
    }
  }

  public static ReadReport report(String text) {
    return ReadReport.parse(text);
  }
}
