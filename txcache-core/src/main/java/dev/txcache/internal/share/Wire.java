package dev.txcache.internal.share;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.store.Miss;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The constants of the cache server's protocol, which txcache-server/PROTOCOL.md describes. */
public final class Wire {
  public static final int VERSION = 1;
  public static final int DEFAULT_PORT = 7411;

  /** The ASCII bytes of "TxCa". */
  public static final int MAGIC = 0x54784361;

  /** The most bytes that may follow a frame's length field. */
  public static final int MAX_FRAME = Version.MAX_BYTES + 4096;

  public static final int MAX_BATCH = 256;
  public static final int LOOKUP_BYTES = 3 * Long.BYTES + SharedKey.BYTES;
  public static final int PUT_HEADER_BYTES = Long.BYTES + SharedKey.BYTES + Integer.BYTES;
  public static final int NONCE_BYTES = 16;
  public static final int PROOF_BYTES = 32;

  // Kinds of frame. A reply has its request's kind, or is a refusal.
  public static final byte HELLO = 1;
  public static final byte PROOF = 2;
  public static final byte LOOKUP = 3;
  public static final byte PUT = 4;
  public static final byte SAVE = 5;
  public static final byte REFUSAL = 127;

  // The status of a lookup or a put. Statuses 1 to 4 are the kinds of miss.
  public static final byte DONE = 0;
  public static final byte OTHER_ERA = 5;
  public static final byte NO_ROOM = 6;

  private static final List<Miss> MISSES =
      List.of(Miss.COMPULSORY, Miss.STALENESS, Miss.CAPACITY, Miss.CONSISTENCY);

  private Wire() {}

  public static byte statusOf(Miss kind) {
    return (byte) (1 + MISSES.indexOf(kind));
  }

  public static Miss missOf(int status) {
    if (status < 1 || status > MISSES.size()) {
      throw new MalformedException("a reply has the unknown status " + status);
    }
    return MISSES.get(status - 1);
  }

  /** Returns the HMAC by which one side proves that it knows the secret, which may be empty. */
  public static byte[] proof(
      String secret, boolean ofServer, byte[] clientNonce, byte[] serverNonce) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(
          new SecretKeySpec(
              MessageDigest.getInstance("SHA-256").digest(secret.getBytes(UTF_8)), "HmacSHA256"));
      mac.update((byte) (ofServer ? 'S' : 'C'));
      mac.update(clientNonce);
      return mac.doFinal(serverNonce);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks HMAC-SHA256", e);
    }
  }
}
