package dev.txcache.server.internal.net;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.share.Wire;
import io.netty.buffer.ByteBuf;
import java.security.MessageDigest;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/** The server's side of a connection's first two exchanges. The secret itself is never sent. */
final class Greeting {
  /** So that a stranger cannot make the server hold more. */
  static final int MAX_FRAME = 256;

  private static final SecureRandom RANDOM = new SecureRandom();

  private final String secret;
  private final byte[] own = new byte[Wire.NONCE_BYTES];
  private byte @Nullable [] clients;
  private boolean isDone;

  Greeting(String secret) {
    this.secret = secret;
  }

  boolean isDone() {
    return isDone;
  }

  /** Consumes a frame's body and appends the reply's. Returns false if the secret is wrong. */
  boolean answer(byte kind, ByteBuf in, int length, ByteBuf out) {
    if (clients == null) {
      if (kind != Wire.HELLO || length < 5 || in.readInt() != Wire.MAGIC) {
        throw new MalformedException("a connection begins with a greeting");
      }
      int version = in.readUnsignedByte();
      if (version != Wire.VERSION) {
        throw new MalformedException(
            "this server speaks protocol %d and the client %d; upgrade the older one"
                .formatted(Wire.VERSION, version));
      }
      clients = exactly(Wire.NONCE_BYTES, in, length - 5);
      RANDOM.nextBytes(own);
      out.writeBytes(own);
      return true;
    }
    if (kind != Wire.PROOF) {
      throw new MalformedException("a proof of the secret follows the greeting");
    }
    isDone =
        MessageDigest.isEqual(
            exactly(Wire.PROOF_BYTES, in, length), Wire.proof(secret, false, clients, own));
    if (isDone) {
      out.writeBytes(Wire.proof(secret, true, clients, own));
    }
    return isDone;
  }

  private static byte[] exactly(int expected, ByteBuf in, int length) {
    if (length != expected) {
      throw new MalformedException("a greeting has the wrong length");
    }
    byte[] bytes = new byte[length];
    in.readBytes(bytes);
    return bytes;
  }
}
