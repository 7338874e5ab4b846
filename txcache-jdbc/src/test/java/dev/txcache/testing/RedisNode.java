package dev.txcache.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A private Redis or Valkey. Only a cluster's layout is kept on disk. */
public final class RedisNode extends TierNode {
  private static final Pattern SETS = Pattern.compile("cmdstat_set:calls=(\\d+)");

  private final String product;
  private final List<Object> options;
  private final Path folder = Path.of(Commands.run("mktemp", "-d").strip());

  /** The product is {@code redis} or {@code valkey}. */
  public RedisNode(String product, Object... options) {
    this.product = product;
    this.options = List.of(options);
    start();
  }

  /** Returns three masters that share the slots. */
  public static List<RedisNode> cluster(String product) {
    List<RedisNode> nodes =
        Stream.generate(
                () ->
                    new RedisNode(
                        product,
                        "--cluster-enabled",
                        "yes",
                        "--cluster-port",
                        Cluster.freePort(),
                        "--cluster-require-full-coverage",
                        "no"))
            .limit(3)
            .toList();
    nodes
        .get(0)
        .cli(
            "--cluster",
            "create",
            nodes.get(0).address(),
            nodes.get(1).address(),
            nodes.get(2).address(),
            "--cluster-yes");
    nodes.forEach(
        node -> Polls.soon().until(() -> node.cli("cluster", "info").contains("cluster_state:ok")));
    return nodes;
  }

  @Override
  protected Daemon launch() {
    List<Object> command =
        new ArrayList<>(
            List.of(
                Commands.require(product + "-server"),
                "--bind",
                "127.0.0.1",
                "--port",
                port,
                "--save",
                "",
                "--dir",
                folder));
    command.addAll(options);
    return new Daemon(Map.of(), command).awaitLog("Ready to accept connections");
  }

  public String cli(Object... arguments) {
    return Commands.run(
            Stream.concat(
                    Stream.of(Commands.require(product + "-cli"), "-p", port),
                    Arrays.stream(arguments))
                .toArray())
        .strip();
  }

  @Override
  public long writes() {
    Matcher sets = SETS.matcher(cli("info", "commandstats"));
    return sets.find() ? Long.parseLong(sets.group(1)) : 0;
  }

  @Override
  public void close() {
    super.close();
    Commands.run("rm", "-rf", folder);
  }
}
