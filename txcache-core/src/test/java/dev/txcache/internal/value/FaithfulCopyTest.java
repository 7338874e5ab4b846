package dev.txcache.internal.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.DateTimeException;
import java.util.AbstractCollection;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Results whose copies could differ from them, or could share what a caller can change. */
class FaithfulCopyTest {
  private static Value of(Object result, Codec... codecs) throws UnfitException {
    return Value.of(result, 1 << 20, new Codecs(List.of(codecs)));
  }

  static final class Rows extends AbstractCollection<String> implements Cloneable {
    final List<String> rows = new ArrayList<>(List.of("a"));

    @Override
    public Iterator<String> iterator() {
      return rows.iterator();
    }

    @Override
    public int size() {
      return rows.size();
    }

    @Override
    public boolean add(String row) {
      return rows.add(row);
    }

    @Override
    public Object clone() throws CloneNotSupportedException {
      return super.clone();
    }
  }

  @Test
  void aShallowCloneNeitherAltersTheResultNorJoinsItsCallers() throws UnfitException {
    Rows result = new Rows();
    Value value = of(result);
    ((Rows) value.get()).add("b");
    assertThat(result).containsExactly("a");
    assertThat((Rows) value.get()).containsExactly("a");
  }

  static final class Page extends ArrayList<String> {
    final List<String> warnings = new ArrayList<>();

    @Override
    public Object clone() {
      return super.clone();
    }
  }

  @Test
  void aFieldThatClonesWouldShareIsNamed() {
    assertThatThrownBy(() -> of(new Page())).hasMessageContaining("Page.warnings");
  }

  @Test
  void aViewWhoseStandInWouldLoseElementsIsUnfit() {
    Set<Object> byIdentity = Collections.newSetFromMap(new IdentityHashMap<>());
    Collections.addAll(byIdentity, "a".repeat(2), "a".repeat(2));
    assertThatThrownBy(() -> of(byIdentity)).isInstanceOf(UnfitException.class);
  }

  static final class Order {
    final Set<Line> lines = new HashSet<>();
    int[] number = {7};
  }

  static final class Line {
    Order order;
    int[] place = {1};

    @Override
    public boolean equals(Object other) {
      return other instanceof Line line && order == line.order && Arrays.equals(place, line.place);
    }

    @Override
    public int hashCode() {
      return Objects.hash(
          order == null || order.number == null ? 0 : order.number[0],
          place == null ? 0 : place[0]);
    }
  }

  @Test
  void aSetInACycleFindsItsElementsOrIsUnfit() throws UnfitException {
    Line line = new Line();
    line.order = new Order();
    line.order.lines.add(line);

    Set<Line> lines = ((Order) of(line.order).get()).lines;
    assertThat(lines.contains(lines.iterator().next())).isTrue();
    // This line's copy would go into the set before it has its order.
    assertThatThrownBy(() -> of(line)).hasMessageContaining("cycle");
  }

  static final class Owner {
    Object child;
    Object obstacle = new Object();
  }

  @Test
  void noHalfCopiedObjectSurvivesACodecsTakingOver() {
    Owner owner = new Owner();
    owner.child = new Object[] {owner};
    Codec lastResort =
        new Codec() {
          @Override
          public boolean handles(Class<?> type) {
            return type == Owner.class;
          }

          @Override
          public boolean isLastResort() {
            return true;
          }

          @Override
          public Object encode(Object value) {
            return "owner";
          }

          @Override
          public Object decode(Object encoded, Class<?> type) {
            return new Owner();
          }
        };
    assertThatThrownBy(() -> of(List.of(owner, owner.child), lastResort))
        .hasMessageContaining("Owner.obstacle");
  }

  @Test
  void anExceptionOfJavaTimeIsNoImmutableValue() {
    assertThatThrownBy(() -> of(new DateTimeException(""))).hasMessageContaining("not plain data");
  }

  @Test
  void aHashTableIteratesAsItDidWhateverItsCapacity() throws UnfitException {
    for (int capacity : new int[] {1, 4, 16, 64, 1024}) {
      Map<Integer, Integer> map = new HashMap<>(capacity);
      Set<Integer> set = new HashSet<>(capacity);
      IntStream.of(519, 44, 21).forEach(key -> map.put(key, key));
      set.addAll(map.keySet());
      assertThat(of(map).get()).hasToString(map.toString()).hasSameClassAs(map);
      assertThat(of(set).get()).hasToString(set.toString()).hasSameClassAs(set);
    }
  }

  @Test
  void aPageOfAnImmutableListKeepsItsClass() throws UnfitException {
    List<Integer> page = List.of(1, 2, 3, 4).subList(1, 3);
    assertThat(of(page).get()).isEqualTo(page).hasSameClassAs(page);
  }
}
