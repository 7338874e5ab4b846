package dev.txcache.server.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Bug;
import dev.txcache.testing.Commands;
import dev.txcache.testing.TestOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs Jazzer on each {@link Decoder}. {@code -Dfuzz.runs} and {@code -Dfuzz.seed} search further.
 */
@Tag("slow")
class FuzzTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  @TempDir Path folder;

  @Test
  @Timeout(86_400)
  void noInputBreaksADecoder() throws IOException {
    int runs = TestOptions.count("fuzz.runs", 60_000);
    Commands.Outcome outcome = fuzz(CLASS_PATH, runs);
    System.out.println(outcome.output());
    assertThat(outcome.output()).contains("Done " + runs + " runs");
    assertThat(outcome.status()).isZero();
  }

  @Test
  void itFindsAReadPastTheEnd() throws IOException {
    assertThat(fuzz(Bug.END_UNCHECKED.plantIn(folder, CLASS_PATH), 60_000).output())
        .contains("ArrayIndexOutOfBoundsException");
  }

  private Commands.Outcome fuzz(String classPath, int runs) throws IOException {
    Path corpus = Files.createDirectory(folder.resolve("corpus"));
    for (Decoder decoder : Decoder.values()) {
      byte[] sample = decoder.sample();
      assertThat(decoder.accept(sample)).as("the sample of " + decoder).isTrue();
      Files.write(
          corpus.resolve(decoder.name()),
          ByteBuffer.allocate(1 + sample.length)
              .put((byte) List.of(Decoder.values()).indexOf(decoder))
              .put(sample)
              .array());
    }
    return Commands.attempt(
        Map.of(),
        Commands.JAVA,
        "-Xmx256m",
        "-Djava.util.logging.config.file=/dev/null",
        "-Djava.io.tmpdir=" + folder,
        "-cp",
        classPath,
        "com.code_intelligence.jazzer.Jazzer",
        "--target_class=" + Decoder.class.getName(),
        "--instrumentation_includes=dev.txcache.**",
        "--custom_hook_includes=dev.txcache.**",
        "--reproducer_path=" + folder,
        "-artifact_prefix=" + folder + "/",
        "-seed=" + TestOptions.seed("fuzz.seed"),
        "-runs=" + runs,
        "-timeout=20",
        corpus);
  }
}
