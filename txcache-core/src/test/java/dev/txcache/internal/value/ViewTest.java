package dev.txcache.internal.value;

import static java.util.Collections.synchronizedMap;
import static java.util.Collections.unmodifiableCollection;
import static java.util.Collections.unmodifiableMap;
import static java.util.Collections.unmodifiableSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.Output;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

/** A view of a collection that does not go by {@code equals} finds on a hit what it did before. */
class ViewTest {
  private static final Codecs CODECS = new Codecs(List.of());

  record ByLength() implements Comparator<String> {
    @Override
    public int compare(String left, String right) {
      return left.length() - right.length();
    }
  }

  /** Returns a hit from the near cache, and one from the shared tier. */
  @SuppressWarnings("unchecked")
  private static <T> List<T> hits(T result) throws UnfitException {
    Value value = Value.of(result, 1 << 20, CODECS);
    ValueFormat format = new ValueFormat(CODECS, ViewTest.class.getClassLoader(), 1 << 20, 1 << 20);
    Output bytes = new Output();
    format.write(value, bytes);
    return List.of((T) value.get(), (T) format.read(new Input(bytes.toArray(), 0)).get());
  }

  private static SortedSet<String> byLength() {
    SortedSet<String> words = new TreeSet<>(new ByLength());
    words.add("one");
    return words;
  }

  @Test
  void aViewKeepsItsComparator() throws UnfitException {
    SortedSet<String> words = byLength();
    for (Collection<String> view :
        List.of(
            unmodifiableSet(words),
            unmodifiableCollection(words),
            Collections.unmodifiableSortedSet(words),
            unmodifiableSet(Collections.synchronizedSet(words)))) {
      for (Collection<String> hit : hits(view)) {
        assertThat(hit.contains("two")).as(view.getClass().getName()).isTrue();
        assertThatThrownBy(hit::clear).isInstanceOf(UnsupportedOperationException.class);
      }
    }
  }

  @Test
  void theNaturalOrderNeedNotAgreeWithEquals() throws UnfitException {
    Map<BigDecimal, String> rates = new TreeMap<>(Map.of(new BigDecimal("7.50"), "reduced"));
    for (Map<BigDecimal, String> hit : hits(unmodifiableMap(rates))) {
      assertThat(hit.get(new BigDecimal("7.5"))).isEqualTo("reduced");
    }
  }

  @Test
  void eachCallerWritesThroughToASortedMapOfItsOwn() throws UnfitException {
    Map<String, Integer> row = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    row.put("b", 1);
    for (Map<String, Integer> hit : hits(synchronizedMap(row))) {
      hit.merge("B", 1, Integer::sum);
      hit.put("A", 0);
      assertThat(hit).hasToString("{A=0, b=2}");
    }
    assertThat(row).hasToString("{b=1}");
  }

  @Test
  void aViewThatCannotBeMadeAgainIsUnfit() {
    Set<String> fromMap = Collections.newSetFromMap(new TreeMap<>(new ByLength()));
    fromMap.add("one");
    for (Object view :
        List.of(
            fromMap,
            Collections.checkedSet(byLength(), String.class),
            unmodifiableMap(new TreeMap<>(Map.of(BigDecimal.ONE, 1))).keySet(),
            new IdentityHashMap<>().keySet())) {
      assertThatThrownBy(() -> Value.of(view, 1 << 20, CODECS), view.getClass().getName())
          .isInstanceOf(UnfitException.class);
    }
  }

  @Test
  void aViewOfAPlainMapOrOfAPartOfOneIsCached() throws UnfitException {
    Map<String, Integer> map = new HashMap<>(Map.of("a", 1));
    for (Object view :
        List.of(
            unmodifiableMap(map), unmodifiableSet(map.keySet()), unmodifiableSet(Set.of("a")))) {
      assertThat(hits(view)).containsExactly(view, view);
    }
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aSequencedViewStaysOne() throws ReflectiveOperationException, UnfitException {
    Class<?> sequenced = Class.forName("java.util.SequencedSet");
    Object view =
        Collections.class
            .getMethod("unmodifiableSequencedSet", sequenced)
            .invoke(null, new LinkedHashSet<>(List.of(2, 1)));
    assertThat(hits(view)).hasOnlyElementsOfType(sequenced).hasToString("[[2, 1], [2, 1]]");
  }

  @Test
  void asAnArgumentItIsNotAPlainSet() throws UnfitException {
    Set<String> caseBlind = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    caseBlind.add("a");
    assertThat(keyOf(unmodifiableSet(caseBlind))).isNotEqualTo(keyOf(Set.of("a")));
    assertThatThrownBy(() -> keyOf(unmodifiableSet(byLength()))).hasMessageContaining("comparator");
  }

  private static byte[] keyOf(Object argument) throws UnfitException {
    return ArgumentEncoder.encode(Map.of(), new Object[] {argument});
  }
}
