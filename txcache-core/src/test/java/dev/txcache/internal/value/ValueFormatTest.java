package dev.txcache.internal.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.Output;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.Currency;
import java.util.Date;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@SuppressWarnings({"JavaUtilDate", "JdkObsolete"})
class ValueFormatTest {
  enum Colour {
    RED,
    GREEN {}
  }

  record Line(String name, int count, List<Colour> colours) {}

  record Doubling(int number) {
    Doubling {
      number *= 2;
    }
  }

  static final class Missing {
    static final Missing INSTANCE = new Missing();
  }

  static final class Parent {
    final Set<Child> children = new HashSet<>();
    String name = "parent";

    @Override
    public boolean equals(Object other) {
      return other instanceof Parent parent && name.equals(parent.name);
    }

    @Override
    public int hashCode() {
      return name.hashCode();
    }
  }

  record Child(Parent parent, int number) {}

  record Prehashed(Object part, int hash) {}

  static final class OwnSet extends AbstractSet<Colour> {
    final Colour[] table = {Colour.RED};

    @Override
    public Iterator<Colour> iterator() {
      return Arrays.asList(table).iterator();
    }

    @Override
    public int size() {
      return table.length;
    }
  }

  private final Codecs codecs =
      new Codecs(List.of(Codec.of(BitSet.class, BitSet::toLongArray, BitSet::valueOf)));
  private final ValueFormat format =
      new ValueFormat(codecs, getClass().getClassLoader(), 10_000, 1_000_000);

  @Test
  void valuesComeBackEqualAndInTheirOwnClass() throws Exception {
    Timestamp stamp = new Timestamp(-1500);
    stamp.setNanos(123_456_789);
    for (Object value :
        List.of(
            "caf\u00e9 \ud800",
            -1,
            Long.MIN_VALUE,
            true,
            (short) -2,
            (byte) -3,
            'x',
            -0.0,
            Float.NaN,
            new BigDecimal("1.50"),
            new BigDecimal("1E+3"),
            BigInteger.TEN.pow(40),
            new UUID(1, 2),
            URI.create("a:b"),
            Currency.getInstance("EUR"),
            Locale.CANADA_FRENCH,
            InetAddress.getLoopbackAddress(),
            OptionalInt.of(-1),
            OptionalLong.empty(),
            OptionalDouble.of(1.5),
            Instant.MIN,
            LocalDate.MAX,
            LocalTime.NOON,
            LocalDateTime.MIN,
            OffsetDateTime.parse("2020-01-01T00:00:00.000000001+05:30"),
            OffsetTime.MAX,
            ZonedDateTime.of(2020, 10, 25, 2, 30, 0, 0, ZoneId.of("Europe/Paris"))
                .withLaterOffsetAtOverlap(),
            ZoneOffset.UTC,
            ZoneId.of("Asia/Tokyo"),
            Duration.ofNanos(-1),
            Period.ofDays(3),
            Year.of(9),
            YearMonth.of(2020, 1),
            MonthDay.of(2, 29),
            stamp,
            new java.sql.Date(5),
            new Time(6),
            new Date(7),
            Colour.GREEN,
            Line.class,
            Optional.of(new Line("a", 1, List.of(Colour.RED))),
            BitSet.valueOf(new long[] {5}),
            new byte[] {1},
            new int[][] {{1}, {}},
            new String[] {null},
            new ArrayList<>(List.of(1)),
            new LinkedList<>(List.of(1)),
            new Vector<>(List.of(1)),
            new CopyOnWriteArrayList<>(List.of(1)),
            new HashSet<>(List.of(1)),
            new LinkedHashSet<>(List.of(2, 1)),
            EnumSet.noneOf(Colour.class),
            Set.of(1, 2, 3),
            Map.of("a", 1L),
            new HashMap<>(Map.of("a", 1L)),
            new Hashtable<>(Map.of(1, 2)),
            new ConcurrentHashMap<>(Map.of(1, 2)),
            new TreeMap<>(Map.of(1, 2)),
            new EnumMap<>(Map.of(Colour.GREEN, 1)),
            Stream.of(1, null).toList())) {
      assertThat(carried(value)).isEqualTo(value).hasSameClassAs(value);
    }
    assertThat(this.<Object>carried(null)).isNull();
  }

  @Test
  void containersKeepTheirWays() throws UnfitException {
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    names.add("Ann");
    Map<Integer, Integer> byUse = new LinkedHashMap<>(4, 1, true);
    List.of(1, 2).forEach(key -> byUse.put(key, key));

    Map<Integer, Integer> copy = carried(byUse);
    assertThat(copy.get(1)).isEqualTo(1);
    assertThat(copy.keySet()).containsExactly(2, 1);
    assertThat(carried(names).contains("ANN")).isTrue();
    assertThat(carried(Collections.unmodifiableList(new ArrayList<>(names)))).isUnmodifiable();
    assertThat(carried(Collections.singletonMap("a", null))).containsEntry("a", null);
  }

  @Test
  void cyclesAndConstantsKeepTheirIdentity() throws UnfitException {
    Parent parent = new Parent();
    parent.children.addAll(List.of(new Child(parent, 1), new Child(parent, 2)));

    Parent copy = carried(parent);

    assertThat(copy.children)
        .hasSize(2)
        .allMatch(copy.children::contains)
        .allSatisfy(child -> assertThat(child.parent).isSameAs(copy));
    assertThat(carried(List.of(Missing.INSTANCE)).get(0)).isSameAs(Missing.INSTANCE);
  }

  @Test
  void whatWouldNotComeBackIsRefused() {
    assertThatThrownBy(() -> carried(new Doubling(1)))
        .hasMessageContaining("does not come back the same");
    assertThatThrownBy(() -> carried(new TreeSet<>(Comparator.comparing(String::length))))
        .hasMessageContaining("is not plain data");
    assertThatThrownBy(() -> carried(new IdentityHashMap<>()))
        .hasMessageContaining("IdentityHashMap, which has no byte form");
    assertThatThrownBy(() -> carried(Collections.nCopies(9000, "text")))
        .hasMessageContaining("larger than 10000 bytes");
  }

  @Test
  void whatDependsOnThisJvmsHashCodesIsRefused() throws UnfitException {
    assertThatThrownBy(() -> carried(new OwnSet()))
        .hasMessageContaining("OwnSet, which has no byte form");
    assertThatThrownBy(() -> carried(new Prehashed(List.of(Colour.RED), 7)))
        .hasMessageContaining("Prehashed.hash keeps a hash code");
    assertThat(carried(new Prehashed("text", 7)).hash()).isEqualTo(7);
  }

  @Test
  void aProxyComesBackUnderAnotherLoader() throws Exception {

    Codecs own =
        new Codecs(
            List.of(
                new Codec() {
                  @Override
                  public boolean handles(Class<?> type) {
                    return Proxy.isProxyClass(type);
                  }

                  @Override
                  public Object encode(Object value) {
                    return ((Supplier<?>) value).get();
                  }

                  @Override
                  public Object decode(Object encoded, Class<?> type) {
                    return supplierOf((String) encoded, type.getClassLoader());
                  }
                }));
    try (URLClassLoader child = new URLClassLoader(new URL[0], getClass().getClassLoader())) {
      ValueFormat inChild = new ValueFormat(own, child, 1000, 1000);
      Output out = new Output();
      inChild.write(Value.of(supplierOf("name", getClass().getClassLoader()), 1000, own), out);
      assertThat(((Supplier<?>) inChild.read(new Input(out.toArray(), 0)).get()).get())
          .isEqualTo("name");
    }
  }

  private static Supplier<?> supplierOf(String answer, ClassLoader loader) {
    return (Supplier<?>)
        Proxy.newProxyInstance(
            loader, new Class<?>[] {Supplier.class}, (proxy, method, arguments) -> answer);
  }

  @SuppressWarnings("unchecked")
  private <T> T carried(T value) throws UnfitException {
    Output out = new Output();
    format.write(Value.of(value, 1_000_000, codecs), out);
    return (T) format.read(new Input(out.toArray(), 0)).get();
  }
}
