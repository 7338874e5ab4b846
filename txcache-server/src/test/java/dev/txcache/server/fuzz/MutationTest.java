package dev.txcache.server.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.TestOptions;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Gives each {@link Decoder} its sample with seeded damage. {@link FuzzTest} searches further. */
class MutationTest {
  private static final int RUNS = 300;
  private static final byte[] EDGES = {0, 1, 0x7F, (byte) 0x80, (byte) 0xFF};

  @ParameterizedTest
  @EnumSource
  void noDamageBreaksADecoder(Decoder decoder) throws IOException {
    Random random = new Random(TestOptions.seed("fuzz.seed"));
    byte[] sample = decoder.sample();
    assertThat(decoder.accept(sample)).isTrue();
    int refused = 0;
    for (int run = 0; run < RUNS; run++) {
      // Every way to cut it short comes first.
      byte[] input = run < sample.length ? Arrays.copyOf(sample, run) : damaged(sample, random);
      try {
        refused += decoder.accept(input) ? 0 : 1;
      } catch (RuntimeException | AssertionError e) {
        throw new AssertionError("on the input " + HexFormat.of().formatHex(input), e);
      }
    }
    assertThat(refused).isPositive();
  }

  private static byte[] damaged(byte[] sample, Random random) {
    byte[] input = Arrays.copyOf(sample, sample.length + random.nextInt(4) / 3 * random.nextInt(9));
    for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
      input[random.nextInt(input.length)] =
          random.nextBoolean() ? EDGES[random.nextInt(EDGES.length)] : (byte) random.nextInt();
    }
    return input;
  }
}
