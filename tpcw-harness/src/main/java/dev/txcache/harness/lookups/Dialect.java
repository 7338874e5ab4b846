package dev.txcache.harness.lookups;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.share.SharedKey;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;

/** How one make of server is written to and read from. Replies have a length known beforehand. */
interface Dialect {
  int KEY_BYTES = SharedKey.BYTES;
  int VALUE_BYTES = 400;

  /** Does whatever a new connection must do first. */
  default void greet(Socket socket) throws IOException {}

  void put(byte[] key, byte[] value, ByteBuffer request);

  byte[] putReply();

  void lookUp(byte[] key, ByteBuffer request);

  /** Returns what a hit begins with. */
  byte[] hitPrefix();

  int hitBytes();

  static byte[] ascii(String text) {
    return text.getBytes(UTF_8);
  }
}
