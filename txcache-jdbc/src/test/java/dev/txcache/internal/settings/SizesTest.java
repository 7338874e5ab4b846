package dev.txcache.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.TxCacheDriver;
import dev.txcache.TxCacheOptions;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizesTest {
  @ParameterizedTest
  @CsvSource({
    "1073741824, 1073741824",
    "65536B, 65536",
    "+512KB, 524288",
    "' 64 mb ', 67108864",
    "1GB, 1073741824",
    "2TB, 2199023255552"
  })
  void aSizeIsReadAsSpringReadsIt(String text, long bytes) {
    assertThat(Sizes.parse("size", text)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @CsvSource({
    "1.5GB, not a size",
    "-1MB, not a size",
    "64M, not a size",
    "'', not a size",
    "64, a number without a unit",
    "9000GB, cannot hold",
    "17179869185GB, more than any heap",
    "99999999999999999999, more than any heap"
  })
  void theDriverRefusesAnyOtherBeforeItConnects(String text, String words) {
    assertThatThrownBy(
            () ->
                new TxCacheDriver()
                    .connect(
                        "jdbc:txcache:postgresql://127.0.0.1:1/none?txcache.max-size=" + text,
                        null))
        .isInstanceOf(SQLException.class)
        .hasMessageContainingAll("txcache.max-size", words);
  }

  @Test
  void aBoundAsLargeAsTheHeapIsRefusedWithBothFixes() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TxCacheOptions.defaults().withMaxSize(Runtime.getRuntime().maxMemory()))
        .withMessageContainingAll("Lower it", "-Xmx");
  }
}
