package dev.txcache.harness;

import dev.txcache.harness.engine.Server;
import dev.txcache.harness.experiments.Demo;
import dev.txcache.harness.experiments.FailoverBenchmark;
import dev.txcache.harness.experiments.HitBenchmark;
import dev.txcache.harness.experiments.OverheadBenchmark;
import dev.txcache.harness.experiments.ServerBenchmark;
import dev.txcache.harness.experiments.TransferBenchmark;
import dev.txcache.harness.report.Report;
import dev.txcache.harness.report.Results;
import java.nio.file.Path;
import java.util.Arrays;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What {@code ./txcache demo} and {@code ./txcache bench} run, once a database is up. */
@Command(name = "./txcache")
public final class Main {
  /** Tells the launcher that the arguments are fine, and that it should start a database. */
  private static final int WOULD_RUN = 3;

  /** The same, for two servers with the sibling patches. */
  private static final int WOULD_RUN_ON_TWO_SITES = 4;

  enum Benchmark {
    failover,
    hit,
    overhead,
    server,
    transfer
  }

  private final boolean onlyChecks;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main(boolean onlyChecks) {
    this.onlyChecks = onlyChecks;
  }

  public static void main(String[] arguments) {
    boolean onlyChecks = arguments.length > 0 && arguments[0].equals("--check-arguments");
    System.exit(
        new CommandLine(new Main(onlyChecks))
            .setExecutionExceptionHandler(Main::explain)
            .execute(Arrays.copyOfRange(arguments, onlyChecks ? 1 : 0, arguments.length)));
  }

  private static int explain(Exception error, CommandLine line, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(error instanceof IllegalArgumentException)) {
      throw error;
    }
    line.getErr().println(error.getMessage());
    return CommandLine.ExitCode.USAGE;
  }

  @Command(description = "Run the bookstore with no cache, with Caffeine and with TxCache.")
  int demo(
      @Option(
              names = "--quick",
              description = "A smaller store, for too few seconds to compare speeds.")
          boolean quick)
      throws Exception {
    return onlyChecks ? WOULD_RUN : new Demo(server(), quick).run() ? 0 : 1;
  }

  @Command(description = "Run a benchmark, and write results.json and report.html.")
  int bench(
      @Parameters(paramLabel = "NAME", description = "${COMPLETION-CANDIDATES}") Benchmark name,
      @Option(names = "--quick", description = "Fewer and shorter rounds.") boolean quick,
      @Option(names = "--out", paramLabel = "DIR", required = true, description = "Where to write.")
          Path out)
      throws Exception {
    Report.prepare(out);
    if (onlyChecks) {
      return name == Benchmark.failover ? WOULD_RUN_ON_TWO_SITES : WOULD_RUN;
    }
    Results results =
        switch (name) {
          case failover -> FailoverBenchmark.run(server(), server("TXCACHE_SECOND_URL"), quick);
          case hit -> HitBenchmark.run(server(), quick);
          case overhead -> OverheadBenchmark.run(server(), quick);
          case server -> ServerBenchmark.run(server(), quick);
          case transfer -> TransferBenchmark.run(server(), quick);
        };
    System.out.print(Report.text(results));
    Report.write(results, out);
    System.out.println("Wrote results.json and report.html in " + out);
    return 0;
  }

  private static Server server() {
    return server("TXCACHE_URL");
  }

  private static Server server(String variable) {
    String url = System.getenv(variable);
    if (url == null) {
      throw new IllegalArgumentException("Run this through ./txcache, which starts a database.");
    }
    return new Server(url);
  }
}
