package dev.txcache.harness;

import static java.util.Objects.requireNonNullElse;

import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.experiments.applications.Demo;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description = "Run the bookstore with no cache, with Caffeine and with TxCache.")
final class DemoCommand implements Callable<Integer> {
  private static final int BROWSERS = 8;

  @Option(
      names = "--quick",
      description = "A smaller store, for too few seconds to compare speeds.")
  boolean quick;

  @Option(
      names = "--serve",
      description = "Open the store on loopback instead, to browse and buy from.")
  boolean serve;

  @Option(
      names = "--port",
      paramLabel = "N",
      description = "Where to serve: 8080 unless given, and any free port for 0.")
  @Nullable Integer port;

  @Override
  public Integer call() throws Exception {
    if (port != null && (!serve || port < 0 || port > 65_535)) {
      throw new IllegalArgumentException(
          "--port goes with --serve, and takes a number from 0 to 65535.");
    }
    Demo demo = new Demo(new Setup(quick ? Size.QUICK : Size.FULL, 1, BROWSERS, false, 0, null));
    if (serve) {
      demo.serve(requireNonNullElse(port, 8080));
    }
    return demo.run() ? 0 : 1;
  }
}
