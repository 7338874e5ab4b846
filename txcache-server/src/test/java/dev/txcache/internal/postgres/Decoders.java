package dev.txcache.internal.postgres;

import dev.txcache.internal.feed.PinSource;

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

  public static EnterReply enter(byte[] reply) {
    return Replies.ofEnter(reply);
  }

  public static Report report(String text) {
    return Report.parse(text);
  }
}
