package dev.txcache.internal.value;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class EntityTest {
  static final class Customer {
    String name = "Ann";
  }

  private record Page(Object content) {}

  private record Box(List<Object> content) {}

  static Stream<UnaryOperator<Object>> holders() {
    return Stream.of(
        part -> part,
        Optional::of,
        Page::new,
        part -> new Object[] {part},
        part -> new Page(Map.of(1, new ArrayList<>(List.of(part)))),
        part -> new Page(new Box(List.of(part))));
  }

  @ParameterizedTest
  @MethodSource("holders")
  void anEntityIsFoundAtAnyDepthAndAfterSharing(UnaryOperator<Object> holder)
      throws UnfitException {
    Codecs codecs =
        new Codecs(
            List.of(
                Codec.of(
                    Box.class,
                    box -> box.content.get(0) instanceof Customer,
                    isCustomer -> new Box(List.of(isCustomer ? new Customer() : "Ann")))));
    codecs.addEntityTypes(type -> type == Customer.class);
    ValueFormat format = new ValueFormat(codecs, getClass().getClassLoader(), 10_000, 10_000);

    for (Object part : List.of(new Customer(), "Ann")) {
      Value value = Value.of(holder.apply(part), 10_000, codecs);
      Output out = new Output();
      format.write(value, out);
      assertThat(value.holdsEntity()).isEqualTo(part instanceof Customer);
      assertThat(format.read(new Input(out.toArray(), 0)).holdsEntity())
          .isEqualTo(part instanceof Customer);
    }
  }
}
