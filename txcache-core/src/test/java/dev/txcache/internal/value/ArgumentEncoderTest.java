package dev.txcache.internal.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class ArgumentEncoderTest {
  private record Page(int number, List<String> sort) {}

  static final class Labelled extends ArrayList<String> {
    final String label;

    Labelled(String label) {
      this.label = label;
    }
  }

  static final class Fleeting {
    final transient int state;

    Fleeting(int state) {
      this.state = state;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Fleeting that && that.state == state;
    }

    @Override
    public int hashCode() {
      return state;
    }
  }

  static final class Post {
    final transient String hashtag;

    Post(String hashtag) {
      this.hashtag = hashtag;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Post that && that.hashtag.equals(hashtag);
    }

    @Override
    public int hashCode() {
      return hashtag.hashCode();
    }
  }

  @Test
  void aSetThatIsSortedByALambdaIsUnfit() {
    Object[] sorted = {new TreeSet<>(Comparator.comparing(String::length))};
    assertThatThrownBy(() -> ArgumentEncoder.encode(Map.of(), sorted))
        .hasMessageContaining("comparator");
  }

  private static List<Object[]> calls() {
    return List.of(
        new Object[] {},
        new Object[] {null},
        new Object[] {new Labelled("a")},
        new Object[] {new Labelled("b")},
        new Object[] {new Fleeting(1)},
        new Object[] {new Fleeting(2)},
        new Object[] {new Post("a")},
        new Object[] {new Post("b")},
        new Object[] {new TreeSet<String>()},
        new Object[] {new TreeSet<>(String.CASE_INSENSITIVE_ORDER)},
        new Object[] {new TreeMap<String, String>()},
        new Object[] {new TreeMap<>(String.CASE_INSENSITIVE_ORDER)},
        new Object[] {"null"},
        new Object[] {""},
        new Object[] {"a,b", "c"},
        new Object[] {"a", "b,c"},
        new Object[] {"\ud800"},
        new Object[] {"\ud801"},
        new Object[] {1},
        new Object[] {1L},
        new Object[] {(short) 1},
        new Object[] {"1"},
        new Object[] {1.0},
        new Object[] {new BigDecimal("1.0")},
        new Object[] {new BigDecimal("1.00")},
        new Object[] {new int[] {1}},
        new Object[] {new long[] {1}},
        new Object[] {List.of(1)},
        new Object[] {Set.of(1)},
        new Object[] {Optional.of(1)},
        new Object[] {List.of(List.of(1), List.of())},
        new Object[] {List.of(List.of(), List.of(1))},
        new Object[] {DayOfWeek.MONDAY},
        new Object[] {OffsetDateTime.parse("2020-01-01T01:00+01:00")},
        new Object[] {OffsetDateTime.parse("2020-01-01T00:00Z")},
        new Object[] {Timestamp.valueOf("2020-01-01 00:00:00.000001")},
        new Object[] {Timestamp.valueOf("2020-01-01 00:00:00.000002")},
        new Object[] {new Page(1, List.of("a"))},
        new Object[] {new Page(1, List.of("b"))});
  }

  private static List<String> encoded() throws UnfitException {
    List<String> keys = new ArrayList<>();
    for (Object[] call : calls()) {
      keys.add(HexFormat.of().formatHex(ArgumentEncoder.encode(Map.of(), call)));
    }
    return keys;
  }

  @Test
  void onlyEqualArgumentsShareAKey() throws UnfitException {
    assertThat(encoded()).doesNotHaveDuplicates().isEqualTo(encoded());
  }

  @Test
  void whatCannotBeAKeyIsNamed() {
    record Holder(Object content) {}
    assertThatThrownBy(
            () -> ArgumentEncoder.encode(Map.of(), new Object[] {new Holder(new Object())}))
        .hasMessageContaining("Holder.content");
    assertThatThrownBy(() -> ArgumentEncoder.encode(Map.of(), new Object[] {"x".repeat(100_000)}))
        .hasMessageContaining("larger than");
  }
}
