package dev.txcache.internal.share;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Eras;
import dev.txcache.internal.log.Changes;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.value.Codecs;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import dev.txcache.internal.value.ValueFormat;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class VersionTest {
  private static final long TABLE = 16_400L << 32 | 1;
  private static final long[] TAGS = {TABLE, 6};

  private final Era era = Eras.begin(7);
  private final ValueFormat format =
      new ValueFormat(new Codecs(List.of()), getClass().getClassLoader(), 1000, 10_000);

  @Property(seed = "1", tries = 300)
  void tagsComeBackWithTheirMasks(@ForAll long seed) {
    Random random = new Random(seed);
    Map<Long, Long> tags = new HashMap<>();
    for (int i = random.nextInt(20); i > 0; i--) {
      long table = new long[] {0, 16_400, 16_401, 81_936, 0xFFFF_FFFFL}[random.nextInt(5)];
      long[] kinds = {
        table << 32 | 1,
        table << 32 | (random.nextInt() & 0xFFFF_FFFCL) | 2,
        table << 48 | random.nextLong() >>> 16 | 3,
        random.nextLong()
      };
      long[] masks = {0, -1, 1, Long.MIN_VALUE | 5, random.nextLong()};
      tags.put(kinds[random.nextInt(4)], masks[random.nextInt(5)]);
    }
    long[] pairs =
        tags.entrySet().stream()
            .flatMapToLong(tag -> LongStream.of(tag.getKey(), tag.getValue()))
            .toArray();

    long[] read = Version.tags(Version.begin(3, 9, pairs).toArray());

    assertThat(read).hasSameSizeAs(pairs);
    for (int i = 0; i < read.length; i += 2) {
      assertThat(tags.remove(read[i])).isEqualTo(read[i + 1]);
    }
  }

  @Test
  void aVersionGrowsUntilItsTagChanges() {
    byte[] version = version(1, 2);
    era.recordPin(5, new Changes(1, 5, new long[] {4, TABLE, 1}), 0);
    Version.advance(version, era.log());
    assertThat(Version.through(version)).isEqualTo(5);
    assertThat(Version.isClosed(version)).isFalse();

    era.recordPin(9, new Changes(5, 9, new long[] {8, TABLE, 2}), 0);
    Version.advance(version, era.log());
    assertThat(Version.through(version)).isEqualTo(7);
    assertThat(Version.isClosed(version)).isTrue();
  }

  @Test
  void aSpanThatOutgrowsItsWordCloses() {
    byte[] version = version(1, 1);
    era.recordPin(1L << 33, new Changes(1, 1L << 33, new long[0]), 0);
    Version.advance(version, era.log());
    assertThat(Version.through(version)).isEqualTo(1L << 31);
    assertThat(Version.isClosed(version)).isTrue();
    assertThat(Version.through(version(1, 1L << 33))).isEqualTo(1L << 33);
  }

  @Test
  void theNewestVersionThatOverlapsIsFound() {
    era.recordPin(9, new Changes(1, 9, new long[] {4, TABLE, 2, 7, TABLE, 2}), 0);
    byte[][] versions = VersionList.EMPTY;
    for (long pin : new long[] {4, 7, 1, 7}) {
      versions = VersionList.with(versions, version(pin, pin), era.log());
    }

    assertThat(Arrays.stream(versions).map(Version::from)).containsExactly(7L, 4L, 1L);
    assertThat(VersionList.find(versions, era.log(), 2, 6)).isSameAs(versions[1]);
    assertThat(VersionList.find(versions, era.log(), 3, 3)).isSameAs(versions[2]);
    assertThat(VersionList.find(versions, era.log(), 12, 12)).isSameAs(versions[0]);
    assertThat(VersionList.usableSince(versions, era.log(), 6).length).isEqualTo(2);
  }

  @Test
  void aSealOpensOnlyForItsKeyAndUntouched() throws UnfitException {
    byte[] version = seal(1).encrypt(entry(Entry.NEVER), format);

    assertThat(new String(version, UTF_8)).doesNotContain("private");
    assertThat(seal(1).decrypt(version, format).value().get()).isEqualTo("private");
    assertThat(seal(2).key()).isNotEqualTo(seal(1).key());
    assertThatThrownBy(() -> seal(2).decrypt(version, format))
        .isInstanceOf(MalformedException.class);
    for (int at = Version.tagsAt(version); at < version.length; at++) {
      byte[] damaged = version.clone();
      damaged[at] ^= 1;
      assertThatThrownBy(() -> seal(1).decrypt(damaged, format))
          .isInstanceOf(MalformedException.class);
    }
  }

  @Test
  void aMaximumAgeIsNeverProlongedInTransit() throws UnfitException {
    Entry opened = seal(1).decrypt(seal(1).encrypt(entry(900_000_000), format), format);
    assertThat(opened.expiresAtNanos()).isEqualTo(895_000_000);
  }

  private Entry entry(long expiresAtNanos) throws UnfitException {
    return new Entry(
        new Entry.Result(Value.of("private", 1000, format.codecs()), TAGS, expiresAtNanos, 5),
        1,
        1,
        era.log());
  }

  private EntryCipher seal(long scope) {
    return new EntryCipher(era, new byte[] {1}, new Key(7, scope, bytes -> {}, new byte[] {2}));
  }

  private static byte[] version(long from, long through) {
    return Version.begin(from, through, TAGS).toArray();
  }
}
