package dev.txcache.harness;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.txcache.harness.chaos.Fault;
import dev.txcache.harness.contenders.Selection;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.PrivateServer;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.experiments.applications.CacheSizeBenchmark;
import dev.txcache.harness.experiments.applications.ConsistencyBenchmark;
import dev.txcache.harness.experiments.applications.ContentsBenchmark;
import dev.txcache.harness.experiments.applications.RubisBenchmark;
import dev.txcache.harness.experiments.applications.StalenessBenchmark;
import dev.txcache.harness.experiments.applications.TpcwBenchmark;
import dev.txcache.harness.experiments.applications.WipsBenchmark;
import dev.txcache.harness.experiments.calls.OnServer;
import dev.txcache.harness.experiments.calls.OverheadBenchmark;
import dev.txcache.harness.experiments.calls.ServerBenchmark;
import dev.txcache.harness.experiments.calls.TransferBenchmark;
import dev.txcache.harness.experiments.database.DatabaseOverheadBenchmark;
import dev.txcache.harness.experiments.database.HotBenchmark;
import dev.txcache.harness.experiments.database.HybridBenchmark;
import dev.txcache.harness.experiments.database.TupleHeaderBenchmark;
import dev.txcache.harness.experiments.failover.FailoverBenchmark;
import dev.txcache.harness.experiments.jpa.JpaBenchmark;
import dev.txcache.harness.experiments.jpa.JpaOptions;
import dev.txcache.harness.experiments.managed.ManagedBenchmark;
import dev.txcache.harness.experiments.proof.ChaosBenchmark;
import dev.txcache.harness.experiments.proof.SoakBenchmark;
import dev.txcache.harness.report.Report;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.tpcw.Mix;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "bench",
    sortOptions = false,
    description = "Run an experiment, and write results.json, report.html and its charts.")
final class BenchCommand implements Callable<Integer> {
  private static final String SMOKE_CAVEAT =
      "A smoke run: toy data for a moment, which says nothing of speed.";

  @Spec
  @SuppressWarnings("NullAway.Init") // picocli sets it
  CommandLine.Model.CommandSpec spec;

  @Parameters(
      paramLabel = "NAME",
      completionCandidates = Experiment.Names.class,
      description = "${COMPLETION-CANDIDATES}")
  String name = "";

  @Option(names = "--out", paramLabel = "DIR", required = true, description = "Where to write.")
  Path out = Path.of("");

  @Option(names = "--quick", description = "Fewer and shorter rounds.")
  boolean quick;

  @Option(names = "--smoke", description = "Toy data for a moment, to see that it works.")
  boolean smoke;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Of the data and the clients; ${DEFAULT-VALUE} unless given.")
  int seed = 1;

  @Option(
      names = "--clients",
      paramLabel = "N",
      description = "Requests at once, and connections in a pool; ${DEFAULT-VALUE} unless given.")
  int clients = 8;

  @Option(
      names = "--rate",
      paramLabel = "N",
      description = "Requests a second, instead of a closed loop.")
  @Nullable Integer rate;

  @Option(names = "--http", description = "Send requests over HTTP, instead of calling in process.")
  boolean http;

  @Option(
      names = "--mix",
      paramLabel = "MIX",
      split = ",",
      description =
          "Of TPC-W: browsing, shopping or ordering. tpcw runs all unless told, and wips shopping.")
  @Nullable List<Mix> mixes;

  @Option(
      names = "--browsers",
      paramLabel = "N",
      description = "For wips; 100 unless given. The store has 2,880 customers for each.")
  @Nullable Integer browsers;

  @Option(
      names = "--faults",
      paramLabel = "N",
      description = "For chaos; 200 in a full run unless given.")
  @Nullable Integer faults;

  @Option(
      names = "--fault",
      paramLabel = "NAME",
      split = ",",
      description = "For chaos: only these kinds, such as kill-postgresql. All unless given.")
  List<Fault> kinds = new ArrayList<>();

  @Option(
      names = "--managed",
      description =
          "For chaos: run on triggers, with no extension and no superuser. For jpa: compare them"
              + " with the extension.")
  boolean managed;

  @Option(
      names = "--instructions",
      description = "For db-overhead: only count instructions, which needs valgrind.")
  boolean instructions;

  @Option(
      names = "--database",
      paramLabel = "URL",
      description =
          "Your own PostgreSQL with the extension, where it makes schemas and then drops them.")
  @Nullable String database;

  @CommandLine.Mixin Selection selection = new Selection();

  @CommandLine.Mixin JpaOptions jpa = new JpaOptions();

  @Override
  public Integer call() throws Exception {
    Experiment experiment = Experiment.named(name);
    check(experiment);
    Report.prepare(out);
    if (experiment == Experiment.ALL) {
      return new AllExperiments(quick ? "--quick" : "--smoke", seed, AllExperiments::launch)
              .run(out)
          ? 0
          : 1;
    }
    Size size = smoke ? Size.SMOKE : quick ? Size.QUICK : Size.FULL;
    Results results =
        run(experiment, new Setup(size, seed, clients, http, requireNonNullElse(rate, 0), database))
            .of(commandLine(), smoke ? SMOKE_CAVEAT + " " : "");
    if (smoke) {
      results.targets().removeIf(goal -> !goal.mustHold());
    }
    System.out.print(Report.text(results));
    if (smoke) {
      System.out.println(SMOKE_CAVEAT);
    }
    Report.write(results, out);
    System.out.println("Wrote results.json and report.html in " + out);
    return results.hasFailed() ? 1 : 0;
  }

  private void check(Experiment experiment) {
    for (CommandLine.Model.OptionSpec option :
        spec.commandLine().getParseResult().matchedOptions()) {
      String given = option.longestName();
      if (!experiment.takes(given)) {
        throw new IllegalArgumentException(
            "%s does not take %s, which is for %s."
                .formatted(
                    experiment,
                    given,
                    Stream.of(Experiment.values())
                        .filter(other -> other.takes(given))
                        .map(Experiment::toString)
                        .collect(joining(", "))));
      }
    }
    if (quick && smoke) {
      throw new IllegalArgumentException("Give either --quick or --smoke.");
    } else if (experiment == Experiment.ALL && !quick && !smoke) {
      throw new IllegalArgumentException(
          "Full runs take hours together. Give all --quick, or run them one by one.");
    }
    for (String chosen : List.of("--contender", "--distance", "--scenario")) {
      if (managed && spec.commandLine().getParseResult().hasMatchedOption(chosen)) {
        throw new IllegalArgumentException(
            "--managed chooses what runs; leave out " + chosen + ".");
      }
    }
    for (Fault kind : kinds) {
      if (!Fault.thatApply(managed).contains(kind)) {
        throw new IllegalArgumentException("--fault " + kind + " goes with --managed.");
      }
    }
    selection.validate();
    requireWithin("--clients", clients, 1, 48);
    requireWithin("--rate", rate, 1, 1_000_000);
    requireWithin("--browsers", browsers, 1, 10_000);
    requireWithin("--faults", faults, 0, 10_000);
  }

  private static void requireWithin(
      String option, @Nullable Integer value, int lowest, int highest) {
    if (value != null && (value < lowest || value > highest)) {
      throw new IllegalArgumentException(
          option + " takes a number from " + lowest + " to " + highest + ".");
    }
  }

  private Results run(Experiment experiment, Setup setup) throws Exception {
    return switch (experiment) {
      case TPCW -> TpcwBenchmark.run(setup, selection, mixesOr(Mix.values()));
      case WIPS ->
          WipsBenchmark.run(
              setup, mixesOr(Mix.SHOPPING), requireNonNullElse(browsers, smoke ? 5 : 100));
      case RUBIS -> RubisBenchmark.run(setup, selection);
      case CACHE_SIZE -> CacheSizeBenchmark.run(setup);
      case STALENESS -> StalenessBenchmark.run(setup);
      case CONSISTENCY -> ConsistencyBenchmark.run(setup);
      case CONTENTS -> ContentsBenchmark.run(setup);
      case DB_OVERHEAD ->
          instructions
              ? DatabaseOverheadBenchmark.countInstructions(setup)
              : DatabaseOverheadBenchmark.run(setup);
      case HOT -> HotBenchmark.run(setup);
      case HYBRID -> HybridBenchmark.run(setup);
      case TUPLE_HEADER -> TupleHeaderBenchmark.run(setup);
      case FAILOVER -> FailoverBenchmark.run(setup);
      case OVERHEAD -> onServer(OverheadBenchmark::run, setup);
      case TRANSFER -> onServer(TransferBenchmark::run, setup);
      case SERVER -> onServer(ServerBenchmark::run, setup);
      case JMH -> onServer(ServiceLoader.load(OnServer.class).findFirst().orElseThrow(), setup);
      case MANAGED -> ManagedBenchmark.run(setup);
      case JPA -> JpaBenchmark.run(setup, jpa.with(selection, managed));
      case CHAOS ->
          ChaosBenchmark.run(
              setup, managed, kinds.isEmpty() ? Fault.thatApply(managed) : kinds, faults);
      case SOAK -> SoakBenchmark.run(setup);
      case ALL -> throw new IllegalStateException("Each of these has a process of its own.");
    };
  }

  private static Results onServer(OnServer experiment, Setup setup) throws Exception {
    try (Server server = new PrivateServer(PrivateServer.Kind.EXTENSION)) {
      return experiment.run(server, setup.size());
    }
  }

  private List<Mix> mixesOr(Mix... usual) {
    return mixes == null ? List.of(usual) : mixes.stream().distinct().toList();
  }

  /**
   * A report is passed around, so it holds neither the database's URL nor a path of this machine.
   */
  private String commandLine() {
    StringBuilder line = new StringBuilder("./txcache bench " + name);
    for (CommandLine.Model.OptionSpec option :
        new LinkedHashSet<>(spec.commandLine().getParseResult().matchedOptions())) {
      String value =
          option.paramLabel().matches("URL|DIR")
              ? option.paramLabel()
              : String.join(",", option.originalStringValues());
      line.append(' ')
          .append(option.longestName())
          .append(option.arity().max() == 0 ? "" : " " + value);
    }
    return line.toString();
  }
}
