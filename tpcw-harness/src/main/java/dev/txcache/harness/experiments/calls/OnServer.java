package dev.txcache.harness.experiments.calls;

import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Results;

/**
 * An experiment that needs one server at PostgreSQL's defaults. The microbenchmarks provide one as
 * a service.
 */
@FunctionalInterface
public interface OnServer {
  Results run(Server server, Size size) throws Exception;
}
