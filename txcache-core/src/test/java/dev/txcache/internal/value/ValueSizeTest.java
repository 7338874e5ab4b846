package dev.txcache.internal.value;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What a value is counted as, against all the objects that it keeps alive. */
@SuppressWarnings("JdkObsolete")
class ValueSizeTest {
  private static final int SPARSE = 20_000;

  private static final Codecs CODECS =
      new Codecs(List.of(Codec.of(BitSet.class, BitSet::toLongArray, BitSet::valueOf)));

  private record Row(long id, String name, List<Object> tags) {}

  static final class Bean {
    long id = 1L << 40;
    double price = 1.5;
    int stock = 1000;
  }

  static final class Titled extends ArrayList<Object> {
    final String title = text("t");

    @Override
    public Object clone() {
      return super.clone();
    }
  }

  private static Named<Callable<Object>> kind(String name, Callable<Object> maker) {
    return named(name, maker);
  }

  private static String text(String unit) {
    return unit.repeat(2000);
  }

  private static <T extends Collection<Object>> T one(T collection) {
    collection.add("only");
    return collection;
  }

  private static <T extends Map<Object, Object>> T one(T map) {
    map.put("only", "one");
    return map;
  }

  private static Map<Object, Integer> ranks() {
    return IntStream.range(0, 300).boxed().collect(Collectors.toMap(i -> "name" + i, i -> i));
  }

  static Stream<Named<Callable<Object>>> kinds() {
    return Stream.of(
        kind("Latin text", () -> text("é")),
        kind("other text", () -> text("语")),
        kind("short text", () -> "a".repeat(2)),
        kind("URI", () -> URI.create("https://a.example/" + text("p") + "?" + text("q"))),
        kind("short URI", () -> URI.create("https://u@a.example/p?q#" + "f".repeat(2))),
        kind("escaped URI", () -> URI.create("https://%E2%82%AC" + text("u") + "@a.example/")),
        kind("opaque URI", () -> URI.create("data:" + text("语"))),
        kind("BigDecimal", () -> new BigDecimal(text("7") + ".5")),
        kind("small BigDecimal", () -> new BigDecimal(new BigInteger("123456789012345678"), 2)),
        kind("BigInteger", () -> new BigInteger(text("7"))),
        kind(
            "Locale",
            () -> Locale.forLanguageTag("en-US-x" + text("-" + System.nanoTime() % 99_999))),
        kind("InetAddress", () -> InetAddress.getByAddress(text("h"), new byte[16])),
        kind("UUID", () -> new UUID(1, 2)),
        kind("OptionalLong", () -> OptionalLong.of(1)),
        kind("Instant", () -> Instant.ofEpochSecond(5)),
        kind("Duration", () -> Duration.ofSeconds(5)),
        kind("LocalDateTime", () -> LocalDateTime.parse("2020-01-01T01:02")),
        kind("OffsetTime", () -> OffsetTime.parse("01:02+00:19:32")),
        kind("OffsetDateTime", () -> OffsetDateTime.parse("1900-01-01T01:02+00:19:32")),
        kind("ZonedDateTime", () -> ZonedDateTime.parse("2020-01-01T01:02+01:00[Europe/Paris]")),
        kind("ZoneId", () -> ZoneId.ofOffset("UTC", ZoneOffset.ofTotalSeconds(61))),
        kind("Timestamp", () -> Timestamp.valueOf("2020-01-01 00:00:00.5")),
        kind("bytes", () -> new byte[2000]),
        kind("booleans", () -> new boolean[2000]),
        kind("longs", () -> new long[2000]),
        kind("nulls", () -> new Object[2000]),
        kind("Optional", () -> Optional.of(new Bean())),
        kind("record", () -> new Row(1, text("n"), new ArrayList<>())),
        kind("Set.of", () -> Set.copyOf(ranks().keySet())),
        kind("HashMap", ValueSizeTest::ranks),
        kind("a page of a list", () -> List.copyOf(ranks().keySet()).subList(0, 2)),
        kind("a record's page", () -> new Row(1, "", List.copyOf(ranks().keySet()).subList(0, 2))),
        kind("sparse ArrayList", () -> one(new ArrayList<>(SPARSE))),
        kind("sparse Vector", () -> one(new Vector<>(SPARSE))),
        kind("sparse ArrayDeque", () -> one(new ArrayDeque<>(SPARSE))),
        kind("sparse HashSet", () -> one(new HashSet<>(SPARSE))),
        kind("sparse HashMap", () -> one(new HashMap<>(16, 0.0001f))),
        kind("sparse LinkedHashMap", () -> one(new LinkedHashMap<>(SPARSE))),
        kind("sparse Hashtable", () -> one(new Hashtable<>(SPARSE))),
        kind("sparse IdentityHashMap", () -> one(new IdentityHashMap<>(SPARSE))),
        kind("sparse ConcurrentHashMap", () -> one(new ConcurrentHashMap<>(SPARSE))),
        kind("sparse EnumMap", () -> new EnumMap<>(Map.of(Character.UnicodeScript.LATIN, 1))),
        kind("a list's own field", Titled::new),
        kind(
            "defaults",
            () -> {
              Properties defaults = new Properties();
              defaults.setProperty("long", text("d"));
              return new Properties(defaults);
            }),
        kind(
            "what a comparator has captured",
            () -> new TreeSet<>(Collections.reverseOrder(Comparator.comparing(ranks()::get)))),
        kind("a codec's result", () -> BitSet.valueOf(text("b").getBytes(UTF_8))));
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void aValueIsCountedAsAboutWhatItKeepsAlive(Callable<Object> maker) throws Throwable {
    ObjectGraph graph = new ObjectGraph();
    // What two values have in common belongs to neither.
    graph.add(used(maker));
    Value value = used(maker);

    assertThat((double) graph.add(value) / value.bytes()).isBetween(0.25, 1.3);
  }

  /** A shared object can grow, by remembering what its callers have asked of it. */
  private static Value used(Callable<Object> maker) throws Exception {
    Object[] several = new Object[10];
    for (int i = 0; i < several.length; i++) {
      several[i] = maker.call();
    }
    Value value = Value.of(several, 1 << 26, CODECS);
    for (Object hit : (Object[]) value.get()) {
      assertThat(hit.toString()).isNotNull();
      if (hit instanceof URI uri) {
        assertThat(uri.getSchemeSpecificPart() + uri.getAuthority() + uri.getUserInfo())
            .isNotEmpty();
      } else if (hit instanceof Locale locale) {
        assertThat(locale.toLanguageTag()).isNotEmpty();
      }
    }
    return value;
  }
}
