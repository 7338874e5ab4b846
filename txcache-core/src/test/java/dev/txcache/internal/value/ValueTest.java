package dev.txcache.internal.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ValueTest {
  private record Book(String title, BigDecimal cost, List<String> tags) {}

  static class Shelf {
    List<Book> books = new ArrayList<>();
    Object extra;
  }

  static final class Corner extends Shelf {
    int[] sizes = {1};
  }

  private static Object hit(Object result) throws UnfitException {
    return Value.of(result, 1 << 20, new Codecs(List.of())).get();
  }

  static Stream<Object> results() {
    return Stream.of(
        Stream.of("a", null).toList(),
        Optional.of(new ArrayList<>(List.of(1))),
        Optional.empty(),
        OffsetDateTime.parse("2020-01-01T01:00+01:00"),
        new HashMap<String, Object>(Map.of("count", 1L)),
        new TreeSet<>(List.of(2, 1))
            .descendingSet().stream().collect(Collectors.toCollection(LinkedHashSet::new)),
        Timestamp.valueOf("2020-01-01 00:00:00.000001"),
        new Book("t", BigDecimal.TEN, new ArrayList<>(List.of("x"))));
  }

  @ParameterizedTest
  @MethodSource("results")
  void aHitEqualsTheMiss(Object result) throws UnfitException {
    assertThat(hit(result)).isEqualTo(result).hasSameClassAs(result).hasToString(result.toString());
  }

  @Test
  void whatIsDeeplyImmutableIsShared() throws UnfitException {
    List<Book> books = List.of(new Book("t", BigDecimal.TEN, List.of("x")));
    assertThat(hit(books)).isSameAs(books);
    assertThat(hit(null)).isNull();
  }

  static final class Status {
    static final Status ACTIVE = new Status();
    String label;
  }

  @Test
  void aConstantIsNotCopiedThoughItCouldChange() throws UnfitException {
    assertThat(hit(new ArrayList<>(List.of(Status.ACTIVE)))).isEqualTo(List.of(Status.ACTIVE));
    Status other = new Status();
    assertThat(hit(other)).isNotSameAs(other);
  }

  @Test
  void theRestIsCopiedAtEveryDepth() throws UnfitException {
    Corner original = new Corner();
    original.books.add(new Book("t", BigDecimal.TEN, new ArrayList<>(List.of("x"))));
    original.extra = original.books;
    Value value = Value.of(original, 1 << 20, new Codecs(List.of()));

    for (Corner altered : List.of(original, (Corner) value.get())) {
      altered.books.get(0).tags.clear();
      altered.sizes[0] = 9;
    }
    Corner copy = (Corner) value.get();
    assertThat(copy.books.get(0).tags).containsExactly("x");
    assertThat(copy.sizes).containsExactly(1);
    assertThat(copy.extra).isSameAs(copy.books);
  }

  @Test
  void partsCanReferBackToTheirOwner() throws UnfitException {
    Shelf child = new Shelf();
    Shelf parent = new Shelf();
    parent.extra = new HashSet<>(Set.of(child));
    child.extra = parent;
    Value value = Value.of(parent, 1 << 20, new Codecs(List.of()));

    Shelf copy = (Shelf) value.get();
    assertThat(((Shelf) ((Set<?>) copy.extra).iterator().next()).extra)
        .isSameAs(copy)
        .isNotSameAs(parent);
    assertThat(value.deepEquals(parent, new Codecs(List.of()))).isTrue();
    child.books.add(new Book("t", BigDecimal.TEN, List.of()));
    assertThat(value.deepEquals(parent, new Codecs(List.of()))).isFalse();
  }

  @Test
  void whatCannotBeKeptIsNamed() {
    Shelf shelf = new Shelf();
    shelf.extra = Stream.of(1);
    assertThatThrownBy(() -> hit(shelf)).hasMessageContaining("Shelf.extra");
    List<Object> loop = new ArrayList<>();
    loop.add(loop);
    shelf.extra = loop;
    assertThatThrownBy(() -> hit(shelf)).hasMessageContaining("cyclic");
    Map<String, Integer> row = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    row.put("balance", 1);
    assertThatThrownBy(() -> hit(Collections.checkedMap(row, String.class, Integer.class)))
        .hasMessageContaining("CheckedMap");
    assertThatThrownBy(() -> hit(new byte[2 << 20])).hasMessageContaining("larger than");
  }
}
