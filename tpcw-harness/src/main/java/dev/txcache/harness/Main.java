package dev.txcache.harness;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.txcache.harness.engine.Child;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What {@code ./txcache demo} and {@code ./txcache bench} run. */
@Command(
    name = "./txcache",
    subcommands = {DemoCommand.class, BenchCommand.class})
public final class Main {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] arguments) {
    // The JDK's HTTP client would otherwise keep only five connections open.
    System.setProperty("http.maxConnections", "1024");
    Logger log = (Logger) LoggerFactory.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME);
    log.setLevel(Level.WARN);
    // After an interrupt, every connection that is cut would be reported.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> log.setLevel(Level.OFF)));
    System.exit(
        new CommandLine(new Main())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExecutionExceptionHandler(Main::explain)
            .execute(arguments));
  }

  private static int explain(Exception error, CommandLine line, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(error instanceof IllegalArgumentException || error instanceof Child.Failure)) {
      throw error;
    }
    line.getErr().println(error.getMessage());
    return CommandLine.ExitCode.USAGE;
  }
}
