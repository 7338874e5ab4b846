package dev.txcache.internal.tier;

import dev.txcache.internal.bytes.MalformedException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** Lets the fuzzer at the client's side of the wire. */
public final class TierReplies {
  private TierReplies() {}

  /** The link takes these two errors for a bad server, and any other would reach the caller. */
  public static boolean isAnswer(byte[] reply) {
    try {
      return ServerClient.parseAnswer(ByteBuffer.wrap(reply)) != null;
    } catch (MalformedException | BufferUnderflowException e) {
      return false;
    }
  }
}
