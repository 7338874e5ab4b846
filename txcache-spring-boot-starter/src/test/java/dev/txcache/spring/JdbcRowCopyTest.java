package dev.txcache.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.value.Codecs;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.springframework.util.LinkedCaseInsensitiveMap;

class JdbcRowCopyTest {
  @Test
  void aRowsCopyOwesNothingToTheOriginal() throws UnfitException {
    Map<String, Object> row = new LinkedCaseInsensitiveMap<>();
    row.put("Balance", 100);
    Value value = Value.of(row, 10_000, new Codecs(List.of()));

    row.clear();

    Map<?, ?> copy = (Map<?, ?>) value.get();
    Set<?> columns = copy.keySet();
    assertThat(copy).isInstanceOf(LinkedCaseInsensitiveMap.class).hasToString("{Balance=100}");
    assertThat(copy.get("BALANCE")).isEqualTo(100);
    assertThat(columns.contains("balance")).isTrue();
  }
}
