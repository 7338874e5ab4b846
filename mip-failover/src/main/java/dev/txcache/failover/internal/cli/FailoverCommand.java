package dev.txcache.failover.internal.cli;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.InDoubt;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.ds.PGSimpleDataSource;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code ./txcache failover} command. */
@Command(name = "./txcache failover", synopsisSubcommandLabel = "list|settle|schema|upgrade")
public final class FailoverCommand {
  /** The databases, under the names that the application gives them. */
  static final class SiteOptions {
    @Option(
        names = "--site",
        paramLabel = "NAME=URL",
        required = true,
        description =
            "A site, by its name in the application, and its JDBC URL. Repeat it for each.")
    List<String> sites = new ArrayList<>();

    Coordinator coordinator() {
      Coordinator.Builder builder = Coordinator.builder().sweeps(false);
      for (String site : sites) {
        // The text is not repeated in the error, since it may hold a password.
        String[] parts = site.replace("=jdbc:txcache:", "=jdbc:").split("=", 2);
        if (parts.length < 2 || Driver.parseURL(parts[1], null) == null) {
          throw new IllegalArgumentException(
              "--site takes a name and a URL, as in 'main=jdbc:postgresql://localhost/app?user=app'.");
        }
        PGSimpleDataSource source = new PGSimpleDataSource();
        source.setUrl(parts[1]);
        builder.site(parts[0], source);
      }
      return builder.build();
    }
  }

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private FailoverCommand() {}

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new FailoverCommand())
            .setExecutionExceptionHandler(FailoverCommand::onError)
            .execute(arguments));
  }

  private static int onError(Exception error, CommandLine line, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(error instanceof IllegalArgumentException || error instanceof SQLException)) {
      throw error;
    }
    System.err.println(error.getMessage());
    return error instanceof SQLException
        ? CommandLine.ExitCode.SOFTWARE
        : CommandLine.ExitCode.USAGE;
  }

  @Command(description = "List the requests that have a prepared instance, oldest first.")
  void list(@Mixin SiteOptions options) throws SQLException {
    try (Coordinator coordinator = options.coordinator()) {
      List<InDoubt> all = coordinator.inDoubt();
      String format = "%9s  %-20s  %-20s  %s%n";
      if (all.isEmpty()) {
        System.out.println("Nothing is in doubt.");
      } else {
        System.out.printf(format, "AGE", "SITES", "PREPARED AT", "REQUEST");
      }
      for (InDoubt each : all) {
        System.out.printf(
            format,
            each.age().toSeconds() + " s",
            String.join(",", each.sites()),
            String.join(",", each.preparedAt()),
            each.id());
      }
    }
  }

  @Command(
      description =
          "Commit each request that has prepared at all its sites, and roll back the rest.")
  int settle(
      @Mixin SiteOptions options,
      @Parameters(
              paramLabel = "REQUEST",
              arity = "0..*",
              description = "The ids to settle. Without any, all that are older than 10 s.")
          @Nullable List<String> ids)
      throws SQLException {
    try (Coordinator coordinator = options.coordinator()) {
      List<InDoubt> chosen =
          coordinator.inDoubt().stream()
              .filter(each -> ids == null ? each.age().toSeconds() >= 10 : ids.contains(each.id()))
              .toList();
      if (ids != null) {
        ids.stream()
            .filter(id -> chosen.stream().noneMatch(each -> each.id().equals(id)))
            .forEach(id -> System.out.println(id + ": not in doubt"));
      } else if (chosen.isEmpty()) {
        System.out.println("Nothing has been in doubt for 10 s.");
      }
      int status = CommandLine.ExitCode.OK;
      for (InDoubt each : chosen) {
        try {
          System.out.println(
              each.id() + (coordinator.settle(each) ? ": committed" : ": rolled back"));
        } catch (SQLException | IllegalArgumentException e) {
          System.err.println(each.id() + ": still in doubt. " + e.getMessage());
          status = CommandLine.ExitCode.SOFTWARE;
        }
      }
      return status;
    }
  }

  @Command(description = "Print the SQL that sets up a database that lacks the sibling patches.")
  void schema() {
    System.out.print(Coordinator.stockSchema());
  }

  @Command(description = "Print the SQL that brings such a database's schema up to date.")
  void upgrade() {
    System.out.print(Coordinator.stockSchema());
  }
}
