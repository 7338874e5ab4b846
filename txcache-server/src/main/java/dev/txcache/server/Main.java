package dev.txcache.server;

import io.netty.util.ResourceLeakDetector;
import java.util.concurrent.Callable;
import java.util.logging.LogManager;
import java.util.logging.Logger;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code ./txcache server} and {@code java -jar txcache-server.jar} run. */
@Command(
    name = "txcache server",
    description =
        "Run a cache server for application nodes to share, until it gets SIGTERM or SIGINT.",
    subcommands = SaveCommand.class,
    sortOptions = false)
public final class Main implements Callable<Integer> {
  /** The JDK's own stops logging as soon as a shutdown begins, which is when the server saves. */
  public static final class LastingLogManager extends LogManager {
    public LastingLogManager() {}

    @Override
    public void reset() {}
  }

  @Mixin Options options = new Options();

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] arguments) {
    System.setProperty("java.util.logging.manager", LastingLogManager.class.getName());
    System.getProperties()
        .putIfAbsent("java.util.logging.SimpleFormatter.format", "%1$tF %1$tT %4$s %5$s%6$s%n");
    Logger.getLogger("").getHandlers();
    ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
    System.exit(
        new CommandLine(new Main())
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(Main::explain)
            .execute(arguments));
  }

  private static int explain(Exception error, CommandLine line, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(error instanceof IllegalArgumentException)) {
      throw error;
    }
    line.getErr().println(error.getMessage());
    return CommandLine.ExitCode.USAGE;
  }

  @Override
  public Integer call() throws InterruptedException {
    CacheServer unused = new CacheServer(options);
    Thread.currentThread().join();
    return 0;
  }
}
