package dev.txcache.server.internal.net;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.server.internal.store.Store;
import io.netty.buffer.ByteBuf;

/** Answers lookups and puts. Each method consumes a frame's body, and appends the reply's. */
final class Requests {
  private Requests() {}

  static void lookUp(Service service, ByteBuf in, int length, ByteBuf out) {
    if (length % Wire.LOOKUP_BYTES != 0 || length > Wire.MAX_BATCH * Wire.LOOKUP_BYTES) {
      throw new MalformedException("a frame holds up to " + Wire.MAX_BATCH + " whole lookups");
    }
    int room = Version.MAX_BYTES;
    for (int i = length / Wire.LOOKUP_BYTES; i > 0; i--) {
      Store store = service.storeOf(in.readLong());
      SharedKey key = key(in);
      long oldest = in.readLong();
      long newest = in.readLong();
      byte[] version = store == null ? null : store.find(key, oldest, newest);
      if (version == null) {
        out.writeByte(store == null ? Wire.OTHER_ERA : Wire.statusOf(store.missed(key, newest)));
      } else if (version.length > room) {
        out.writeByte(Wire.NO_ROOM);
      } else {
        room -= version.length;
        // The span is read as one word, since another thread may be advancing it.
        out.writeByte(Wire.DONE).writeInt(version.length).writeInt(Version.span(version));
        out.writeBytes(version, Version.SPAN_BYTES, version.length - Version.SPAN_BYTES);
      }
    }
  }

  static void put(Service service, ByteBuf in, int length, ByteBuf out) {
    int end = in.readerIndex() + length;
    for (int count = 0; in.readerIndex() < end; count++) {
      if (count == Wire.MAX_BATCH || end - in.readerIndex() < Wire.PUT_HEADER_BYTES) {
        throw new MalformedException("a frame holds up to " + Wire.MAX_BATCH + " whole puts");
      }
      Store store = service.storeOf(in.readLong());
      SharedKey key = key(in);
      int size = in.readInt();
      if (size < 0 || size > end - in.readerIndex()) {
        throw new MalformedException("an entry is longer than its frame");
      }
      byte[] version = new byte[size];
      in.readBytes(version);
      if (store != null) {
        store.put(key, Version.checked(version));
      }
      out.writeByte(store == null ? Wire.OTHER_ERA : Wire.DONE);
    }
  }

  private static SharedKey key(ByteBuf in) {
    return new SharedKey(in.readLong(), in.readLong(), in.readInt());
  }
}
