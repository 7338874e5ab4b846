package dev.txcache.internal.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class TagSetTest {
  private static Map<Long, Long> merged(long[] pairs, Map<Long, Long> into) {
    for (int i = 0; i < pairs.length; i += 2) {
      into.merge(pairs[i], pairs[i + 1], (a, b) -> a | b);
    }
    return into;
  }

  @Property(tries = 200, seed = "1")
  void itIsTheUnionOfItsReads(@ForAll long seed) {
    Random random = new Random(seed);
    TagSet set = new TagSet();
    Map<Long, Long> expected = new HashMap<>();
    for (int read = random.nextInt(20); read > 0; read--) {
      long[] tags = random.longs(2L * random.nextInt(30), 1, 2000).toArray();
      set.addAll(tags);
      merged(tags, expected);
    }
    assertThat(merged(set.toArray(), new HashMap<>())).isEqualTo(expected);
  }

  @Test
  void pastItsBoundItKeepsWholeTables() {
    long relation = 0x501;
    TagSet set = new TagSet();
    for (long value = 1; value <= 2L * TagSet.MAX_TAGS; value++) {
      set.addAll(new long[] {relation, 1, value << 8 | 3, 1});
    }
    assertThat(set.toArray()).containsExactly(relation, -1L);
  }
}
