package dev.txcache.server.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.log.Changes;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.VersionList;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.Token;
import dev.txcache.internal.source.extension.Decoders;
import dev.txcache.internal.source.extension.ReadReport;
import dev.txcache.internal.source.extension.Replies;
import dev.txcache.internal.tier.TierReplies;
import dev.txcache.server.internal.net.Conversation;
import dev.txcache.server.internal.store.Stores;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Each decoder of bytes from elsewhere, with a sound input to start from and what must hold for any
 * other. Any exception that comes out is a finding.
 */
public enum Decoder {
  TOKEN {
    @Override
    byte[] sample() {
      return new Token(7, 9).toString().getBytes(UTF_8);
    }

    @Override
    boolean accept(byte[] input) {
      Token token = Token.parse(new String(input, UTF_8));
      assertThat(token.pin()).isNotNegative();
      assertThat(Token.parse(token.toString())).isEqualTo(token);
      return !token.equals(Token.UNKNOWN);
    }
  },
  FEED {
    @Override
    byte[] sample() {
      return reply(7, 4, 4, 0, 1, 11, 12, 1, 4, 2, 0x103, 1, 4, 0x107, -1);
    }

    @Override
    boolean accept(byte[] input) {
      PinSource.Poll poll = Decoders.feed(input);
      if (poll != null) {
        checkLog(poll.changes());
      }
      return poll != null;
    }
  },
  ENTER {
    @Override
    byte[] sample() {
      return reply(7, 4, 5, 1, 1, 4, 2, 0x103, 1, 4, 0x107, -1);
    }

    @Override
    boolean accept(byte[] input) {
      Changes changes =
          Replies.ofEnter(input, sequence -> {}) instanceof SourceConnection.Entered entered
              ? entered.changes()
              : null;
      if (changes != null) {
        checkLog(changes);
      }
      return changes != null;
    }
  },
  READ_TAGS {
    @Override
    byte[] sample() {
      return ("0000000000000001 ".repeat(4)
              + "T"
              + "0000401000000001".repeat(4)
              + "\nVnow;\nSapp.tenant=6162;")
          .getBytes(UTF_8);
    }

    @Override
    boolean accept(byte[] input) {
      ReadReport report = Decoders.report(new String(input, UTF_8));
      if (report != null && report.reads() instanceof ReadSet.Tagged tagged) {
        assertThat(tagged.tags().length % 2).isZero();
        new TagSet().addAll(tagged.tags());
      }
      return report != null;
    }
  },
  SHARED_ENTRY {
    @Override
    byte[] sample() {
      return Stores.version();
    }

    @Override
    boolean accept(byte[] input) {
      byte[] version = input.clone();
      try {
        Version.checked(version);
      } catch (MalformedException e) {
        return false;
      }
      VersionList.with(new byte[][] {Stores.version()}, version, Stores.ERA.log());
      assertThat(Version.through(version)).isGreaterThanOrEqualTo(Version.from(version));
      assertThat(Version.tags(version).length % 2).isZero();
      return true;
    }
  },
  SERVERS_REPLY {
    @Override
    byte[] sample() {
      byte[] version = Stores.version();
      return ByteBuffer.allocate(5 + version.length)
          .put(Wire.DONE)
          .putInt(version.length)
          .put(version)
          .array();
    }

    @Override
    boolean accept(byte[] input) {
      return TierReplies.isAnswer(input);
    }
  },
  FRAMES {
    @Override
    byte[] sample() {
      byte[] version = Stores.version();
      int put = Wire.PUT_HEADER_BYTES + version.length;
      ByteBuffer frames = ByteBuffer.allocate(11 + put + Wire.LOOKUP_BYTES).put((byte) 15);
      Stores.KEY
          .writeTo(frames.putInt(1 + put).put(Wire.PUT).putLong(Stores.ERA.id()))
          .putInt(version.length)
          .put(version);
      return Stores.KEY
          .writeTo(frames.putInt(1 + Wire.LOOKUP_BYTES).put(Wire.LOOKUP).putLong(Stores.ERA.id()))
          .putLong(1)
          .putLong(9)
          .array();
    }

    /**
     * The first byte says whether a greeting has gone before, and in what pieces the rest arrives.
     */
    @Override
    boolean accept(byte[] input) {
      return input.length > 0
          && Conversation.hold(
              Stores.follower(),
              (input[0] & 1) == 1,
              1 + (input[0] & 0xFF) / 2,
              Arrays.copyOfRange(input, 1, input.length));
    }
  },
  SAVED_CACHE {
    @Override
    byte[] sample() throws IOException {
      return Stores.saved();
    }

    @Override
    boolean accept(byte[] input) throws IOException {
      return Stores.restore(input);
    }
  };

  abstract byte[] sample() throws IOException;

  /** Returns false if the input is refused. */
  abstract boolean accept(byte[] input) throws IOException;

  private static byte[] reply(long... words) {
    ByteBuffer bytes =
        ByteBuffer.allocate(2 + Long.BYTES * words.length)
            .put((byte) Replies.VERSION)
            .put((byte) 0);
    bytes.asLongBuffer().put(words);
    return bytes.array();
  }

  /** Whatever has been taken for changes, no interval may grow across one. */
  private static void checkLog(Changes changes) {
    ChangeLog log = new ChangeLog(16, changes.from());
    log.apply(changes);
    for (int i = 0; i < changes.size(); i++) {
      long before = changes.pin(i) - 1;
      if (changes.mask(i) != 0) {
        assertThat(log.validThrough(new long[] {changes.tag(i), -1}, before, log.head()))
            .isEqualTo(before);
      }
    }
  }

  /** Jazzer's way in. The first byte picks the decoder, so that one JVM fuzzes them all. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length > 0) {
      values()[(input[0] & 0xFF) % values().length].accept(
          Arrays.copyOfRange(input, 1, input.length));
    }
  }
}
