package dev.txcache.internal.share;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.ValueFormat;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts the entries of one key as {@link Version}s, and decrypts them. Thread-safe.
 *
 * <p>A serialized value names classes to instantiate, so it must not be forgeable. AES-GCM encrypts
 * it and binds it to its key and tags, under a secret that only the database gives out. One digest
 * yields both the key that the shared tier sees and the cipher's key.
 */
public final class EntryCipher {
  /** Part of every digest, so that another format's entries are never found. */
  private static final int FORMAT = 1;

  private static final int NONCE_BYTES = 12;
  private static final int MAC_BITS = 128;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final Era era;
  private final SharedKey key;
  private final SecretKeySpec secret;

  /** The bytes of {@code function} identify both the function and the application's build. */
  public EntryCipher(Era era, byte[] function, Key localKey) {
    byte[] digest =
        digest(
            new Output()
                .octet(FORMAT)
                .fixed(era.common().sealHigh(), 8)
                .fixed(era.common().sealLow(), 8)
                .fixed(era.id(), 8)
                .fixed(localKey.scope(), 8)
                .sized(function)
                .raw(localKey.arguments())
                .toArray());
    this.era = era;
    this.key = SharedKey.read(ByteBuffer.wrap(digest));
    this.secret = new SecretKeySpec(digest, 32, 32, "AES");
  }

  /** Returns the SHA-512 digest, of 64 bytes. */
  public static byte[] digest(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-512").digest(bytes);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks SHA-512", e);
    }
  }

  public SharedKey key() {
    return key;
  }

  /** Serializes and encrypts the entry. Throws if it is too large or cannot be serialized. */
  public byte[] encrypt(Entry entry, ValueFormat format) throws UnfitException {
    if (entry.tags().length > 2 * TagSet.MAX_TAGS) {
      throw new UnfitException("has more than " + TagSet.MAX_TAGS + " tags");
    }
    Output plain = new Output().varint(entry.loadNanos());
    if (entry.expiresAtNanos() == Entry.NEVER) {
      plain.octet(0);
    } else {
      plain.octet(1).fixed(era.toDatabaseMillis(entry.expiresAtNanos()), 8);
    }
    format.write(entry.value(), plain);

    Output out = Version.begin(entry.from(), entry.through(), entry.tags());
    int valueAt = out.length();
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    byte[] head = out.raw(nonce).toArray();
    try {
      out.raw(cipher(Cipher.ENCRYPT_MODE, head, valueAt).doFinal(plain.toArray()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks AES-GCM", e);
    }
    if (out.length() > Version.MAX_BYTES) {
      throw ValueFormat.tooLarge(Version.MAX_BYTES);
    }
    return out.toArray();
  }

  /**
   * Decrypts a version whose first pin the log's head must have reached. The entry's interval is
   * cut off at the head, so a transaction never meets a pin that its process does not know.
   */
  public Entry decrypt(byte[] version, ValueFormat format) throws UnfitException {
    int valueAt = Version.valueAt(version);
    int ciphertextAt = valueAt + NONCE_BYTES;
    Input in;
    try {
      in =
          new Input(
              cipher(Cipher.DECRYPT_MODE, version, valueAt)
                  .doFinal(version, ciphertextAt, version.length - ciphertextAt),
              0);
    } catch (GeneralSecurityException | RuntimeException e) {
      throw new MalformedException("its seal is broken");
    }
    long loadNanos = in.varint();
    long expiresAtNanos = in.octet() == 0 ? Entry.NEVER : era.toLocalNanos(in.fixed(8));
    return new Entry(
        new Entry.Result(format.read(in), Version.tags(version), expiresAtNanos, loadNanos),
        Version.from(version),
        Math.min(Version.through(version), era.head().pin()),
        era.log());
  }

  private Cipher cipher(int mode, byte[] version, int valueAt) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, secret, new GCMParameterSpec(MAC_BITS, version, valueAt, NONCE_BYTES));
    int tagsAt = Version.tagsAt(version);
    cipher.updateAAD(version, tagsAt, valueAt - tagsAt);
    return cipher;
  }
}
